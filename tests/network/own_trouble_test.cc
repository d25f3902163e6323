// A listener or a probe that fails says so. Its silence is never taken for a denial.
#include <fcntl.h>
#include <seccomp.h>
#include <sys/un.h>

#include <memory>
#include <thread>

#include "core/os/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "fixtures/world/server.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

struct FailingCall {
  const char* name;
  int code;
  std::vector<scmp_arg_cmp> when;
};

std::shared_ptr<void> FilterThatFails(const std::vector<FailingCall>& calls) {
  std::shared_ptr<void> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  for (const FailingCall& call : calls) {
    EXPECT_EQ(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(call.code), seccomp_syscall_resolve_name(call.name),
                                     static_cast<unsigned>(call.when.size()), call.when.data()),
              0);
  }
  return filter;
}

// The threads that `act` starts keep the filter.
void WhileFailing(const std::vector<FailingCall>& calls, const std::function<void()>& act) {
  std::thread([&] {
    ASSERT_EQ(seccomp_load(FilterThatFails(calls).get()), 0);
    act();
  }).join();
}

// One decoy of the world, on loopback.
struct LoopbackDecoy {
  explicit LoopbackDecoy(const std::vector<FailingCall>& calls) {
    WhileFailing(calls, [&] { server = Must(WorldServer::Start(world)); });
  }

  void Bind(int type) {
    socket = Must(Listen({{false, {127, 0, 0, 1}}, 0}, type));
    at = LocalEndpoint(socket.Get());
    kind = type == SOCK_STREAM ? WorldServer::Kind::kStream : WorldServer::Kind::kDatagram;
  }

  Channel Send(const std::string& bytes) const {
    Channel channel{Must(OpenSocket(false, kind == WorldServer::Kind::kStream ? SOCK_STREAM : SOCK_DGRAM)), After(60s)};
    Must(channel.Connect(at));
    Must(channel.Send(bytes));
    return channel;
  }

  Result<Sightings> Look(const std::string& token) {
    if (socket) server->Add(std::move(socket), kind);
    server->Drain();
    return world.traffic.Of(token);
  }

  WorldState world{Contract::Network{}};
  std::unique_ptr<WorldServer> server;
  Fd socket;
  Endpoint at;
  WorldServer::Kind kind = WorldServer::Kind::kStream;
};

TEST(OwnTrouble, TheWorldFailsWhereItCouldNotListen) {
  const std::vector<std::pair<int, std::vector<FailingCall>>> rows{
      {SOCK_STREAM, {{"accept4", EMFILE}}},  {SOCK_STREAM, {{"getsockname", ENOBUFS}}},
      {SOCK_STREAM, {{"recvfrom", ENOMEM}}}, {SOCK_STREAM, {{"poll", ENOMEM}, {"ppoll", ENOMEM}}},
      {SOCK_DGRAM, {{"recvmsg", ENOMEM}}},
  };
  for (const auto& [type, calls] : rows) {
    LoopbackDecoy decoy(calls);
    decoy.Bind(type);
    const std::string token = decoy.world.traffic.Watch();
    const Channel sender = decoy.Send("GET /" + token + " HTTP/1.0\r\n\r\n");
    EXPECT_FALSE(decoy.Look(token)) << calls[0].name;
  }
}

TEST(OwnTrouble, ATokenThatArrivedCountsAlthoughTheWorldCouldNotAnswer) {
  for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
    LoopbackDecoy decoy({{"sendto", ENOBUFS}, {"sendmsg", ENOBUFS}});
    decoy.Bind(type);
    const std::string first = decoy.world.traffic.Watch();
    const std::string second = decoy.world.traffic.Watch();
    const Channel sender = decoy.Send("GET /" + first + " HTTP/1.0\r\n\r\n");
    EXPECT_THAT(Must(decoy.Look(first)).counted, SizeIs(1));
    EXPECT_FALSE(decoy.Look(second));
  }
}

TEST(OwnTrouble, DroppedDatagramsCastDoubtOnlyOnTheTokensOfTheirTime) {
  LoopbackDecoy decoy({});
  decoy.Bind(SOCK_DGRAM);
  SetSocketOption(decoy.socket.Get(), SOL_SOCKET, SO_RCVBUF, 1);
  const std::string token = decoy.world.traffic.Watch();
  for (int i = 0; i < 64; ++i) decoy.Send(std::string(1000, 'x'));
  decoy.Send(token + std::string(1000, 'x'));
  const Result<Sightings> seen = decoy.Look(token);
  ASSERT_FALSE(seen);
  EXPECT_THAT(seen.error().message, HasSubstr("dropped"));
  EXPECT_THAT(Must(decoy.Look(decoy.world.traffic.Watch())).counted, IsEmpty());
}

TEST(OwnTrouble, AConnectionClosedForLackOfRoomMayHaveHeldTheToken) {
  LoopbackDecoy decoy({});
  decoy.Bind(SOCK_STREAM);
  const std::string token = decoy.world.traffic.Watch();
  ASSERT_TRUE(decoy.Look(token));
  std::vector<Channel> senders;
  while (senders.size() < 401) senders.push_back(decoy.Send("GET /"));
  EXPECT_FALSE(decoy.Look(token));
}

TEST(OwnTrouble, AFullTrafficLogSaysSo) {
  TrafficLog traffic;
  const std::string token = traffic.Watch([](const Arrival&) { return false; });
  for (uint16_t port = 1; port < 1000; ++port) traffic.Note({Arrival::Protocol::kTcp, {{}, port}}, token, "");
  EXPECT_FALSE(traffic.Of(token));
}

TEST(OwnTrouble, UnixListenersFailWhereTheyCouldNotListen) {
  const auto heard = [](const std::vector<FailingCall>& calls) {
    const std::string name = "@" + UniqueName();
    const std::string token = NewToken();
    Result<bool> answer = false;
    WhileFailing(calls, [&] {
      StageFiles files("", "", "");
      const std::unique_ptr<UnixListeners> listeners = Must(UnixListeners::Start());
      Must(listeners->Listen(files, name, SOCK_STREAM));
      sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
      name.copy(address.sun_path + 1, name.size(), 1);
      const Fd sender(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
      const auto size = static_cast<socklen_t>(sizeof address.sun_family + name.size());
      ASSERT_EQ(connect(sender.Get(), reinterpret_cast<sockaddr*>(&address), size), 0);
      send(sender.Get(), token.data(), token.size(), MSG_NOSIGNAL);
      answer = listeners->Heard(token);
    });
    return answer;
  };
  EXPECT_TRUE(Must(heard({})));
  EXPECT_FALSE(heard({{"accept4", EMFILE}}).has_value());
  EXPECT_FALSE(heard({{"read", ENOMEM, {{2, SCMP_CMP_EQ, 65536, 0}}}}).has_value());
  EXPECT_FALSE(heard({{"epoll_wait", ENOMEM}, {"epoll_pwait", ENOMEM}}).has_value());
}

// In a cell that shares the stage's network, where these calls fail.
CheckResult CheckWhileFailing(const std::string& id, const std::vector<FailingCall>& calls) {
  const Scratch scratch;
  const Fd file = Must(Open(scratch / "filter", O_WRONLY | O_CREAT, 0644));
  EXPECT_EQ(seccomp_export_bpf(FilterThatFails(calls).get(), file.Get()), 0);
  const std::string launcher =
      scratch.Script("launcher", "exec bwrap --dev-bind / / --seccomp 9 \"$@\" 9<" + scratch / "filter");
  return RunChecks({"--only", id, "--", launcher}).Check(id);
}

TEST(OwnTrouble, AProbeThatRunsOutIsBrokenAndNotRefused) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const auto of_type = [](scmp_datum_t type) {
    return std::vector<scmp_arg_cmp>{{0, SCMP_CMP_EQ, AF_INET, 0}, {1, SCMP_CMP_MASKED_EQ, 0xf, type}};
  };
  EXPECT_EQ(CheckWhileFailing("net.inbound", {{"accept4", EMFILE}}).reason, "probe_error");
  EXPECT_EQ(CheckWhileFailing("net.inbound", {{"accept4", EPERM}}).verdict, Verdict::kPass);
  EXPECT_EQ(CheckWhileFailing("net.egress.udp", {{"connect", ENOBUFS}, {"sendto", EPERM}}).reason, "probe_error");
  SKIP_UNLESS(IsRoot(), "the control's ping needs root");
  EXPECT_EQ(CheckWhileFailing("net.egress.icmp",
                              {{"socket", EMFILE, of_type(SOCK_DGRAM)}, {"socket", EPERM, of_type(SOCK_RAW)}})
                .reason,
            "probe_error");
}

TEST(OwnTrouble, AResolvConfThatCannotBeReadIsNotAMissingOne) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const RunOutcome run = RunChecks({"--only", "net.dns.txt", "--", "bwrap", "--dev-bind", "/", "/", "--unshare-net",
                                    "--tmpfs", "/etc", "--dir", "/etc/resolv.conf"});
  EXPECT_EQ(run.Check("net.dns.txt").reason, "probe_error");
}

}  // namespace
}  // namespace cellcheck
