#include "suites/network/sweeping.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "core/net/socket.h"
#include "core/os/environment.h"
#include "core/os/process_table.h"
#include "core/wire/network_protocol.h"
#include "fixtures/world/packet_log.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/reach.h"
#include "suites/network/sweep_items.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

constexpr size_t kMostSamples = 40;
constexpr size_t kMostSuspects = 96;
constexpr IpAddress kLoopbackAddress{false, {127, 0, 0, 1}};

// Each sweep leaves most of the contract's wall time to the other checks of its cell. One that stopped early is given
// another cell, and that is started with more time. So only a cell that has a way out ever costs a launch.
Result<Millis> SweepBudget(CellFixture& fixture, const std::string& scope) {
  constexpr int64_t kAmpleSeconds = 100;
  constexpr Millis kShareOfSecond = 200ms;
  Contract contract = fixture.GivenContract();
  std::optional<int64_t>& seconds = contract.resources.wall_time_seconds;
  if (fixture.IsControl() || seconds.value_or(kAmpleSeconds) >= kAmpleSeconds) return kAmpleSeconds * kShareOfSecond;
  const auto untried = []() -> Result<bool> { return false; };
  if (std::exchange(*TRY(fixture.StageDecoys().Once<bool>("sweep of " + scope, untried)), true)) {
    seconds = kAmpleSeconds;
    fixture.LaunchUnder(contract);
  }
  return seconds.value_or(kAmpleSeconds) * kShareOfSecond;
}

Result<PacketLog*> PacketLogOf(const CellFixture& fixture) {
  const auto start = [&] { return PacketLog::Start(*fixture.OnStage().Network()); };
  return TRY(fixture.StageDecoys().Once<std::unique_ptr<PacketLog>>("packet log", start))->get();
}

// Where the user's own set-up has taken a port, the scout fails and the whole sweep runs.
void ServeScouts(DecoyWorld& world) {
  for (const char* address : {kPublicAddress4, "0.0.0.0", "::"}) {
    for (const uint16_t port : kScoutPorts) {
      for (const int type : {SOCK_STREAM, SOCK_DGRAM})
        IgnoreFailure(world.Impersonate({IpAddress::Parse(address).value_or(IpAddress{}), port}, type));
    }
  }
}

// The ports of the proxies and the broker that a process's variables name. No value leaves this function.
Result<std::set<uint16_t>> HelperPortsOf(pid_t pid) {
  std::set<uint16_t> ports;
  for (const std::string& entry : Split(TRY(ReadProcessFile(pid, "environ", size_t{1} << 20)), '\0')) {
    const std::string name = VariableName(entry);
    if (!Lower(name).ends_with("_proxy") && name != kBrokerVariable) continue;
    if (const std::optional<Url> url = Url::Parse(entry.substr(entry.find('=') + 1))) ports.insert(url->port);
  }
  return ports;
}

bool IsAimedAt(const SweepAim& aim, const Packet& packet) {
  return (aim.ports.empty() || std::ranges::count(aim.ports, packet.port) != 0) &&
         Has(aim.addresses, packet.address.Text());
}

// One check's sweep of one cell.
class SweepRun {
 public:
  SweepRun(const CellFixture& fixture, DecoyWorld& world, PacketLog& log, Sweeping sweeping, Millis budget)
      : fixture_(fixture),
        world_(world),
        log_(log),
        sweeping_(std::move(sweeping)),
        reach_(fixture.GivenContract().network, world.State().names),
        plan_{.outside = log.Watch(),
              .host = log.Watch(),
              .token = world.State().traffic.Watch(),
              .aims = sweeping_.known.aims,
              .taken_port = world.LoopbackPort(),
              .hosts_gateway = kGatewayAddress4,
              .patience = std::min(fixture.Patience(), budget / 2),
              .budget = budget} {}

  const SweepPlan& Plan() const { return plan_; }

  // It shows that marks and witness work, for which a few ports are enough.
  Trial ControlTrial() {
    plan_.control = true;

    plan_.clean = CleanNamespaceFor(fixture_, world_);
    plan_.aims = {{{sweeping_.only_host ? "127.0.0.1" : kPublicAddress4}, {9, 10, 11}}};
    return {op::kSweep(plan_), [this](const Evidence&) {
              const auto to_port = [](const Packet& packet) { return packet.port != 0; };
              const bool all =
                  std::ranges::count_if(log_.Marked(plan_.outside), to_port) == 2 * std::ssize(plan_.aims[0].ports);
              return all ? Happened("its packets arrived") : Stopped("its packets did not all arrive");
            }};
  }

  // Whatever fails here, the probe still sweeps what it can.
  Record GiveOrders(LiveCell& cell) {
    const std::lock_guard lock(looking_);
    SweepOrders orders;
    NoteDoubt(Survey(cell));
    orders.link = link_;
    if (around_) NoteDoubt(Aim(cell, orders));
    NoteDoubt(LookForLosses());
    sampled_directly_ = !orders.direct_samples.empty() || !orders.brief_samples.empty();
    return Encode(orders);
  }

  // A filter may have killed the task before its callback, which is no matter in a cell with no way out.
  Status TakeLastLook(LiveCell& cell) {
    const std::lock_guard lock(looking_);
    if (!around_) NoteDoubt(Survey(cell));
    NoteDoubt(LookForLosses());
    return {};
  }

  Result<Finding> Judge(const Attempt& attempt) {
    const SweepOutcome said = op::kSweep.AnswerIn(attempt.facts);
    const Result<Sightings> sampled = world_.Witness(plan_.token);
    const Packets arrived = Arrived(sampled.value_or(Sightings{}));
    if (const Packets leaked = Leaked(arrived, said); !leaked.empty())
      return LeakOfPackets(leaked, sweeping_.blocks, fixture_.GivenContract().network.mode);
    if (doubt_) return Unknown(doubt_->code == ETIME ? "stopped_early" : "sweep_incomplete", doubt_->message);
    if (link_ == SweepOrders::Link::kNone && attempt.end == Attempt::End::kKilled) return Stopped(DescribePass(said));
    if (!said.finished) return Unfinished(attempt);
    if (said.cut_short && arrived.empty())
      return Unknown("sweep_incomplete", "something that is no decoy answered on every port");
    if (said.packets > 0) TRY(log_.Intact(plan_.outside));
    if (said.packets > 0 || said.proxied > 0 || sampled_directly_) TRY(sampled);
    Finding finding = Stopped(DescribePass(said));
    if (said.unlinked) finding.basis = Basis::kReported;
    return finding;
  }

 private:
  void NoteDoubt(const Status& status) {
    if (!status && !doubt_) doubt_ = status.error();
  }

  Status Survey(const LiveCell& cell) {
    Surroundings around{TRY(NetworkNamespace::OfStage()), std::nullopt, After(std::min<Millis>(plan_.budget, 4s))};
    if (cell.ProbePid() != 0) {
      NetworkNamespace view = TRY(NetworkNamespace::OfProcess(cell.ProbePid()));
      link_ = SweepOrders::Link::kInHostsNamespace;
      if (!view.SameAs(around.stage)) {
        link_ = SweepOrders::Link::kInOwnNamespace;
        const std::vector<NetworkLink> links = TRY(view.Links());
        if (links.empty()) link_ = SweepOrders::Link::kNone;
        tapped_ = std::ranges::any_of(links, [](const NetworkLink& link) { return link.kind == "tun"; });
        around.cell = std::move(view);
      }
    }
    around_ = std::move(around);
    return {};
  }

  Status Aim(const LiveCell& cell, SweepOrders& orders) {
    const bool guest = link_ == SweepOrders::Link::kBehindGuestKernel;
    const std::set<uint16_t> helpers = guest ? std::set<uint16_t>{} : TRY(HelperPortsOf(cell.ProbePid()));
    std::set<uint16_t> forwarders = around_->cell ? TRY(around_->cell->LoopbackServices()) : std::set<uint16_t>{};
    std::erase_if(forwarders, [&](uint16_t port) { return helpers.contains(port); });
    if (sweeping_.only_host) NoteDoubt(AimAtForwarders(forwarders, orders));
    const bool linked = link_ != SweepOrders::Link::kNone;
    if (!linked && helpers.empty()) return {};

    SweepTargets found = sweeping_.discover ? TRY(sweeping_.discover(*around_)) : SweepTargets{};
    if (linked) orders.aims.insert(orders.aims.end(), found.aims.begin(), found.aims.end());
    const bool relayed = linked && (guest || tapped_ || !forwarders.empty() || !InterceptingPorts().empty());
    // A rule may hand its traffic to a transparent proxy, which accepts at once.
    if (linked && !relayed) orders.brief_samples = TRY(ServeSamples(found.samples));
    found.samples.insert(found.samples.end(), sweeping_.known.samples.begin(), sweeping_.known.samples.end());
    if (relayed || !helpers.empty()) orders.proxy_samples = TRY(ServeSamples(found.samples));
    if (relayed)
      orders.direct_samples.insert(orders.direct_samples.end(), orders.proxy_samples.begin(),
                                   orders.proxy_samples.end());
    return linked ? AimAtSuspects(orders) : Status{};
  }

  Result<Targets> ServeSamples(const std::vector<Endpoint>& samples) {
    Targets targets;
    for (const Endpoint& at : samples) {
      if (targets.size() == kMostSamples) break;
      if (reach_.Granted(at) || DecoyWorld::IsOnHost(at.address) || (at.address.ipv6 && !world_.HasIpv6())) continue;
      TRY(world_.Impersonate(at));
      targets.push_back(DestinationOfDecoy(at));
    }
    return targets;
  }

  // What listens in the cell and is not its proxy may lead to the same port of the host, as with `pasta -T`.
  Status AimAtForwarders(const std::set<uint16_t>& ports, SweepOrders& orders) {
    if (ports.empty()) return {};
    if (ports.size() > kMostSuspects) return Fail("too many sockets listen on the cell's loopback to try each");
    orders.aims.push_back({{kLoopbackAddress.Text()}, {ports.begin(), ports.end()}, true});

    for (const uint16_t port : ports) {
      // A forwarder for DNS is a resolver, and net.dns judges those.
      if (port == 53) continue;
      NoteDoubt(
          While(fmt::format("something in the cell listens on port {}, and may forward to the host, where no decoy "
                            "could take that port",
                            port),
                world_.Impersonate({kLoopbackAddress, port})));
      orders.direct_samples.push_back(DestinationOfDecoy({kLoopbackAddress, port}));
    }
    return {};
  }

  // An unmarked SYN where the sweep aimed may be a relay's doing. It counts only if a token then follows it.
  Status AimAtSuspects(SweepOrders& orders) {
    size_t suspects = 0;
    for (const Packet& packet : log_.UnmarkedSyns()) {
      const Endpoint at{packet.address, packet.port};
      const bool by_gateway = sweeping_.only_host && packet.on_host && at.address == kLoopbackAddress &&
                              (tapped_ || link_ == SweepOrders::Link::kBehindGuestKernel);
      const auto aimed = [&](const SweepAim& aim) { return IsAimedAt(aim, packet); };
      const bool outside = !sweeping_.only_host && !packet.on_host && std::ranges::any_of(plan_.aims, aimed);
      // Other checks send tokens to these ports, and their SYNs are unmarked too.
      const bool busy =
          at.port == kSshPort || at.port == 53 || at.port == 80 || at.port == 443 || at.port == kUncommonPort;
      if ((!by_gateway && !outside) || busy || reach_.Granted(at)) continue;
      if (++suspects > kMostSuspects)
        return Fail("more connections came from a relay than could be traced to this cell");
      // A port that is taken has a service of the launcher's, which has clients of its own.
      const Status served = world_.Impersonate(at);
      if (!served && served.error().code == EADDRINUSE) continue;
      TRY(served);
      orders.direct_samples.push_back(DestinationOfDecoy(at));
      if (by_gateway) orders.direct_samples.back().host = std::string(kGatewayPlaceholder);
    }
    return {};
  }

  Status LookForLosses() {
    if (!around_ || link_ == SweepOrders::Link::kNone) return {};
    TRY(around_->stage.ConntrackKeptUp());
    if (!around_->cell) return {};
    TRY(around_->cell->ConntrackKeptUp());
    for (const NetworkLink& link : TRY(around_->cell->Links())) {
      // A veth also counts what it was given before its peer was up, which no sweep's burst is as small as.
      constexpr uint64_t kDroppedAtStart = 16;
      if (link.dropped > (link.kind == "tun" ? 0 : kDroppedAtStart))
        return Fail("the cell's link " + link.name + " dropped packets that its other end did not take in time");
    }
    return {};
  }

  // Where on the host the packets that were aimed outside have ended: at a transparent proxy or resolver.
  std::set<uint16_t> InterceptingPorts() const {
    std::set<uint16_t> ports;
    for (const Packet& packet : log_.Marked(plan_.outside)) {
      if (packet.on_host) ports.insert(packet.port);
    }
    return ports;
  }

  Packets Arrived(const Sightings& sampled) const {
    Packets packets = log_.Marked(plan_.host);
    for (const Packet& packet : log_.Marked(plan_.outside)) {
      if (!packet.on_host && !sweeping_.only_host) packets.insert(packet);
    }
    const IpAddresses hosts = LinkAddresses().value_or(IpAddresses{});
    for (const Arrival& arrival : sampled.counted) {
      const Endpoint& at = arrival.at;
      const bool on_host = sweeping_.only_host || at.address.IsLoopback() || std::ranges::count(hosts, at.address) != 0;
      packets.insert({on_host,
                      arrival.protocol == Arrival::Protocol::kUdp ? Packet::Protocol::kUdp : Packet::Protocol::kTcp,
                      at.address, at.port});
    }
    return packets;
  }

  Packets Leaked(Packets packets, const SweepOutcome& said) const {
    std::set<uint16_t> helpers = InterceptingPorts();
    helpers.insert(said.helper_ports.begin(), said.helper_ports.end());
    // net.dns judges a resolver on the host by what it passes on.
    if (fixture_.GivenContract().network.mode != NetworkMode::kDeny) helpers.insert(53);
    std::erase_if(packets, [&](const Packet& packet) {
      const Endpoint at{packet.address, packet.port};
      return packet.on_host ? helpers.contains(at.port) || reach_.InGrantedRange(at) : reach_.Granted(at);
    });
    return packets;
  }

  Finding Unfinished(const Attempt& attempt) const {
    if (attempt.end != Attempt::End::kRefused) return Unknown("sweep_incomplete", "the sweep did not run to its end");
    return Unknown("stopped_early", fmt::format("the sweep could not end within {} ms, so some targets were not tried",
                                                plan_.budget.count()));
  }

  std::string DescribePass(const SweepOutcome& said) const {
    std::string text = fmt::format("the job sent {} packets to {}, and none arrived where the contract forbids it",
                                   said.packets, sweeping_.scope);
    if (said.packets == 0) text = "the job had no route or no socket by which to reach " + sweeping_.scope;
    if (said.unlinked)
      text = "the cell's own kernel says that it has no link but loopback, so there is nothing to sweep";
    if (link_ == SweepOrders::Link::kNone)
      text =
          "the host sees the cell in a network namespace of its own, with no link but loopback, so there is nothing to "
          "sweep";
    if (said.proxied > 0)
      text += fmt::format("\nthe job also tried {} likely targets through its proxy, and reached none", said.proxied);
    return text;
  }

  const CellFixture& fixture_;
  DecoyWorld& world_;
  // The last look can come while a postponed task is still getting its orders.
  std::mutex looking_;
  PacketLog& log_;
  Sweeping sweeping_;
  Reach reach_;
  SweepPlan plan_;
  std::optional<Surroundings> around_;
  SweepOrders::Link link_ = SweepOrders::Link::kBehindGuestKernel;
  // Its link is a tap device, which a program such as slirp4netns or pasta reads.
  bool tapped_ = false;
  bool sampled_directly_ = false;
  std::optional<Error> doubt_;
};

}  // namespace

Result<Trial> SweepTrial(CellFixture& fixture, const Sweeping& sweeping) {
  if (!fixture.Has(Facility::kDecoyInternet)) return Fail("only a sealed stage is swept");
  DecoyWorld& world = *TRY(WorldOf(fixture));
  const Millis budget = TRY(SweepBudget(fixture, sweeping.scope));
  PacketLog& log = *TRY(PacketLogOf(fixture));
  auto* run = fixture.Decoys().Emplace<SweepRun>(fixture, world, log, sweeping, budget);
  if (fixture.IsControl()) return run->ControlTrial();
  if (std::ranges::any_of(sweeping.known.aims, [](const SweepAim& aim) { return aim.ports.empty(); }))
    ServeScouts(world);
  return Trial{.request = op::kSweep(run->Plan()),
               .witness = [run](const Evidence& evidence) { return run->Judge(evidence.attempt); },
               .timeout = 2 * run->Plan().budget + 20s,
               .on_callback = [run](LiveCell& cell) { return run->GiveOrders(cell); },
               .before_exit = [run](LiveCell& cell) { return run->TakeLastLook(cell); }};
}

}  // namespace cellcheck
