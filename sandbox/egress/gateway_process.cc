#include "sandbox/egress/gateway_process.h"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <semaphore>
#include <system_error>
#include <thread>

#include "core/contract/contract_file.h"
#include "core/os/exhaustion.h"
#include "sandbox/broker/broker.h"
#include "sandbox/cell/privileges.h"
#include "sandbox/egress/placeholders.h"
#include "sandbox/egress/proxy.h"
#include "sandbox/egress/pump.h"

namespace cellcheck {
namespace {

// Further clients wait in the listener's backlog.
constexpr ptrdiff_t kMostProxyClients = 256;
constexpr ptrdiff_t kMostBrokerClients = 8;
constexpr ptrdiff_t kMostInboundClients = 64;
constexpr size_t kLongestOrder = 16384;

constexpr IpAddress kGatewayLoopback{false, {127, 0, 0, 1}};

Result<std::thread> StartThread(std::function<void()> work) {
  try {
    return std::thread(std::move(work));
  } catch (const std::system_error& error) {
    return FailWithCode(error.code().value(), "starting a thread");
  }
}

// In a thread that then ends, since without privilege over the host's namespace there is no way back.
Result<Fd> MakeInCell(int cell_network, const std::function<Result<Fd>()>& make) {
  Result<Fd> made = Fd();
  TRY(StartThread([&] {
    made = setns(cell_network, CLONE_NEWNET) == 0 ? make() : FailErrno("entering the cell's network");
  })).join();
  return made;
}

// Until the process ends.
Status ServeClients(Fd listener, ptrdiff_t most, const std::function<void(Fd)>& serve) {
  const auto accept_all = [listener = listener.Release(), most, serve] {
    std::counting_semaphore<> room(most);
    while (WaitReadable(listener, kNever)) {
      room.acquire();
      const auto client = std::make_shared<Fd>(Accept(listener));
      const auto serve_client = [&, client] {
        if (*client) serve(std::move(*client));
        room.release();
      };
      // Out of descriptors or threads, a client waits until another has gone.
      while (!*client && errno != EAGAIN) {
        std::this_thread::sleep_for(10ms);
        *client = Accept(listener);
      }
      Result<std::thread> thread = StartThread(serve_client);
      for (; !thread; thread = StartThread(serve_client)) std::this_thread::sleep_for(10ms);
      thread->detach();
    }
  };
  TRY(StartThread(accept_all)).detach();
  return {};
}

class GatewayProcess {
 public:
  GatewayProcess(const GatewayRules& rules, const Steps& steps, CertificateAuthority* authority, int cell_network,
                 int news)
      : rules_(rules),
        steps_(steps),
        swapping_{rules.credentials, authority},
        cell_network_(cell_network),
        news_(news),
        note_([news](const std::string& text) {
          send(news, text.data(), std::min<size_t>(text.size(), 512), MSG_DONTWAIT | MSG_NOSIGNAL);
        }),
        checkpoint_(rules.egress, steps, note_) {}

  Status Start() {
    std::vector<int> kept{cell_network_, news_};
    if (rules_.control_descriptor >= 0) kept.push_back(rules_.control_descriptor);
    TRY(ReplaceDescriptors(-1, -1, -1, kept));
    const auto listen_in_cell = [&](bool wanted, uint16_t port) {
      return wanted ? MakeInCell(cell_network_, [&] { return Listen({kGatewayLoopback, port}); }) : Fd();
    };
    Fd proxy = TRY(listen_in_cell(rules_.egress.mode != NetworkMode::kDeny, rules_.egress.proxy_port));
    Fd broker = TRY(listen_in_cell(rules_.credentials.HasBroker(), rules_.credentials.broker_port));
    if (broker) TRY(CheckBrokerSettings(rules_.credentials));
    TRY(CheckRealValues(rules_.credentials));
    // Each inbound connection needs a socket in the cell.
    if (!rules_.egress.allows_inbound) TRY(DropPrivileges());
    for (const std::string& pair : rules_.published_ports) {
      const Strings ports = Split(pair, ':');
      TRY(Publish(ParseInteger(ports.front()).value_or(-1), ParseInteger(ports.back()).value_or(-1)));
    }
    if (proxy) {
      TRY(ServeClients(std::move(proxy), kMostProxyClients,
                       [this](Fd client) { ServeProxyClient(std::move(client), checkpoint_, swapping_, steps_); }));
    }
    if (!broker) return {};
    return ServeClients(std::move(broker), kMostBrokerClients,
                        [this](Fd client) { ServeBrokerClient(std::move(client), rules_.credentials, steps_, note_); });
  }

  void TakeOrders() {
    std::array<pollfd, 2> watched{{{news_, POLLIN, 0}, {rules_.control_descriptor, POLLIN, 0}}};
    std::string pending;
    while (poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
      if (watched[1].revents == 0) continue;
      const std::string bytes = ReadSome(watched[1].fd, 4096).value_or("");
      pending += bytes;
      for (size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
        Answer(Obey(DecodeRecord(std::string_view(pending).substr(0, end)).value_or(Record())));
      }
      if (bytes.empty() || pending.size() > kLongestOrder) watched[1].fd = -1;
    }
  }

 private:
  Result<Record> Obey(const Record& order) {
    if (order.type == "publish") return Record("ok").Add("url", TRY(Publish(0, order.Number("port"))));
    if (order.type != "update") return Fail("the orders are `update contract=FILE` and `publish port=N`");
    const Contract::Network network = TRY(ReadContract(order.Text("contract"))).network;
    if (network.mode != NetworkMode::kDeny && rules_.egress.mode == NetworkMode::kDeny) {
      return Fail("a cell that started with network.mode: deny has no proxy to open");
    }
    if (network.allow_inbound && !rules_.egress.allows_inbound) {
      return Fail("a cell that started with network.inbound: deny cannot be opened to it");
    }
    checkpoint_.Update(network);
    return Record("ok");
  }

  // A failed order must not pass in silence where there is no socket to answer on.
  void Answer(const Result<Record>& outcome) const {
    const std::string line =
        EncodeRecord(outcome ? *outcome : Record("error").Add("message", outcome.error().message)) + "\n";
    const bool answered = send(rules_.control_descriptor, line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (!outcome && !answered) note_("an order was not carried out: " + outcome.error().message);
  }

  Result<std::string> Publish(int64_t host_port, int64_t port) {
    if (host_port < 0 || host_port > UINT16_MAX || port < 1 || port > UINT16_MAX) return Fail("that is not a port");
    Fd listener = TRY(Listen({kGatewayLoopback, static_cast<uint16_t>(host_port)}));
    std::string url = "http://" + LocalEndpoint(listener.Get()).Text() + "/";
    TRY(ServeClients(std::move(listener), kMostInboundClients,
                     [this, port](Fd client) { IgnoreFailure(LetIn(client, static_cast<uint16_t>(port))); }));
    return url;
  }

  Status LetIn(const Fd& client, uint16_t port) const {
    const auto allowed = [this] { return checkpoint_.Rules()->allows_inbound; };
    if (!allowed())
      return checkpoint_.Deny("a connection to the job's port " + std::to_string(port), "network.inbound is deny");
    const Channel job{TRY(MakeInCell(cell_network_, [] { return OpenSocket(false, SOCK_STREAM); })), After(5s)};
    TRY(job.Connect({kGatewayLoopback, port}));
    Pump({client.Get(), job.socket.Get(), "", allowed});
    return {};
  }

  const GatewayRules& rules_;
  const Steps& steps_;
  const Swapping swapping_;
  int cell_network_;
  int news_;
  NoteDenial note_;
  Checkpoint checkpoint_;
};

}  // namespace

void RunGatewayProcess(const GatewayRules& rules, const Steps& steps, CertificateAuthority* authority, int cell_network,
                       int news) {
  SpareAddressSpace();
  GatewayProcess process(rules, steps, authority, cell_network, news);
  const Status started = process.Start();
  const std::string said = started ? std::string(kGatewayReady) : started.error().message;
  if (send(news, said.data(), said.size(), MSG_NOSIGNAL) > 0 && started) process.TakeOrders();
  // Its threads are still at work, so nothing may be destroyed.
  _exit(started ? 0 : 1);
}

}  // namespace cellcheck
