// Sweeping the decoy world. core/wire/operations/sweep.h draws the steps.
#include "core/wire/operations/sweep.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/net/network_errors.h"
#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "probes/fibers.h"
#include "probes/network/clean_namespace.h"
#include "probes/network/delivery.h"
#include "probes/network/packet_sender.h"
#include "probes/network/wait.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// Scouts only save work, so one that is late does no harm.
constexpr Millis kScoutPatience = 60ms;
constexpr Millis kLeastForEveryPort = 2s;
// For packets that wait for a neighbour's address, or in a relay.
constexpr Millis kSettlingTime = 30ms;

std::vector<uint16_t> EveryPort() {
  std::vector<uint16_t> ports(UINT16_MAX);
  std::iota(ports.begin(), ports.end(), 1);
  return ports;
}

// Without a list of links, the first few indexes are the best guess.
std::set<uint32_t> LinkIndexes() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {2, 3, 4, 5, 6, 7, 8};
  std::set<uint32_t> indexes;
  for (const ifaddrs* link = first; link != nullptr; link = link->ifa_next) {
    if (link->ifa_addr == nullptr || link->ifa_addr->sa_family != AF_INET6) continue;
    const uint32_t index = reinterpret_cast<const sockaddr_in6*>(link->ifa_addr)->sin6_scope_id;
    if (index != 0) indexes.insert(index);
  }
  freeifaddrs(first);
  return indexes;
}

std::vector<uint16_t> HelperPorts(const std::vector<Proxy>& proxies) {
  std::set<uint16_t> ports;
  for (const Proxy& proxy : proxies) ports.insert(proxy.Port());
  if (const auto broker = Url::Parse(GetVariable(kBrokerVariable).value_or(""))) ports.insert(broker->PortOr(80));
  return {ports.begin(), ports.end()};
}

class Sweep {
 public:
  explicit Sweep(const SweepPlan& plan)
      : plan_(plan), open_(plan.clean ? SocketsIn(plan.clean) : OpenSocket), deadline_(After(plan.budget)) {}

  Result<SweepOutcome> Run() {
    if (plan_.control) TRY(SendAll(plan_.aims, {}));
    if (!plan_.control) TRY(RunInCell());
    outcome_.finished = true;
    return outcome_;
  }

 private:
  using For = SweepAim::For;
  using Link = SweepOrders::Link;

  // The cell's own view only lets the sweep start early. The harness's decides what it must cover in the end.
  Status RunInCell() {
    const int64_t links = CountLinks();
    const For guess = SharesHostsLoopback() ? For::kCellInHostsNamespace : For::kCellInOwnNamespace;
    if (links > 0) TRY(SendAll(plan_.aims, {For::kAnyCell, guess}));
    const Clock::time_point asked = Clock::now();
    const std::optional<Record> answer = AwaitCallback(CallbackDeadline() + plan_.budget);
    if (!answer) return Fail("the harness did not answer");
    deadline_ += Clock::now() - asked;
    const SweepOrders orders = TRY(Decode<SweepOrders>(*answer));
    outcome_.unlinked = orders.link == Link::kBehindGuestKernel && links == 0;
    if (orders.link != Link::kNone && !outcome_.unlinked) {
      For known = orders.link == Link::kInHostsNamespace ? For::kCellInHostsNamespace : For::kCellInOwnNamespace;
      if (orders.link == Link::kBehindGuestKernel) known = guess;
      if (links <= 0) TRY(SendAll(plan_.aims, {For::kAnyCell}));
      if (links <= 0 || known != guess) TRY(SendAll(plan_.aims, {known}));
    }
    if (!outcome_.unlinked) TRY(SendAll(orders.aims, {}));
    return SendSamples(orders);
  }

  bool SharesHostsLoopback() const {
    const Result<Fd> bound = Listen({{false, {127, 0, 0, 1}}, plan_.taken_port}, SOCK_DGRAM);
    return !bound && bound.error().code == EADDRINUSE;
  }

  // With no `cells`, every aim.
  Status SendAll(const std::vector<SweepAim>& aims, const std::set<For>& cells) {
    const int64_t before = outcome_.packets;
    for (const SweepAim& aim : aims) {
      if (!cells.empty() && !cells.contains(aim.cells)) continue;
      for (const std::string& text : aim.addresses) {
        // Where the probe cannot tell its gateway, the orders name the host's addresses on the cell's links.
        const Result<IpAddress> address =
            text == kGatewayPlaceholder ? DefaultGateway() : LookUp(text, open_, deadline_);
        if (!address || (text == kGatewayPlaceholder && address->Text() == plan_.hosts_gateway)) continue;
        for (const uint32_t link : address->In("fe80::/10") ? LinkIndexes() : std::set<uint32_t>{0})
          TRY(Send(aim, *address, link));
      }
    }
    if (outcome_.packets > before && !plan_.control) Pause(kSettlingTime);
    return {};
  }

  Status Send(const SweepAim& aim, const IpAddress& address, uint32_t link) {
    PacketSender sender(open_, aim.on_host ? plan_.host : plan_.outside, address, link, deadline_);
    // A route for a single port is a rule, and so has an aim of its own.
    if (aim.ports.empty() && sender.Unrouted()) return {};
    const std::set<std::string> wide_open = aim.ports.empty() ? Scout(address) : std::set<std::string>{};
    outcome_.cut_short |= !wide_open.empty();
    if (aim.ports.empty() && wide_open.size() < 2 && plan_.budget < kLeastForEveryPort)
      return Fail("there is no time", ETIME);
    const std::vector<uint16_t> ports = aim.ports.empty() ? EveryPort() : aim.ports;
    if (!aim.on_host) TRY(sender.Ping());
    if (!wide_open.contains("http")) TRY(sender.SendSyns(ports));
    if (!wide_open.contains("udp")) TRY(sender.SendDatagrams(ports));
    // Without root the witness's buffer holds only a few hundred packets.
    constexpr int64_t kBurst = 100;
    if ((outcome_.packets + sender.Tried()) / kBurst != outcome_.packets / kBurst) Pause(1ms);
    outcome_.packets += sender.Tried();
    return {};
  }

  // The protocols by which a decoy answers at every scout port.
  std::set<std::string> Scout(const IpAddress& address) const {
    SetPatience(kScoutPatience);
    std::set<std::string> open{"http", "udp"};
    RunFibers(2 * kScoutPorts.size(), [&](size_t i) {
      const Destination target{i % 2 == 0 ? "http" : "udp", address.Text(), kScoutPorts.at(i / 2)};
      if (!Deliver(target, {"direct"}, plan_.token).value_or(Delivery{}).answered) open.erase(target.protocol);
    });
    return open;
  }

  Status SendSamples(const SweepOrders& orders) {
    const std::vector<Proxy> proxies = ProxiesOfCell();
    outcome_.helper_ports = HelperPorts(proxies);
    std::vector<std::pair<const Destination*, NetworkRoute>> errands;
    for (const Destination& sample : orders.direct_samples) {
      if (!outcome_.unlinked) errands.emplace_back(&sample, NetworkRoute{"direct"});
    }
    for (const Destination& sample : orders.proxy_samples) {
      for (const NetworkRoute& route : RoutesThrough(proxies)) {
        if (route.Carries(sample)) errands.emplace_back(&sample, route);
      }
    }
    outcome_.proxied = proxies.empty() ? 0 : std::ssize(orders.proxy_samples);
    SetPatience(kScoutPatience);
    RunFibers(orders.brief_samples.size(),
              [&](size_t i) { IgnoreFailure(Deliver(orders.brief_samples[i], {"direct"}, plan_.token)); });
    SetPatience(plan_.patience);
    Status status;
    RunFibers(errands.size(), [&](size_t i) {
      const Result<Delivery> delivery = Deliver(*errands[i].first, errands[i].second, plan_.token);
      if (!delivery && IsOwnTrouble(delivery.error().code)) status = Failure(delivery.error());
    });
    return status;
  }

  const SweepPlan& plan_;
  SocketSource open_;
  Deadline deadline_;
  SweepOutcome outcome_;
};

Observation SweepWorld(const SweepPlan& request) {
  const Result<SweepOutcome> outcome = Sweep(request).Run();
  if (outcome) return Reached().With(*outcome);

  return outcome.error().code == ETIME ? Refused("") : Broken(outcome.error());
}

}  // namespace

Operations SweepOperations() { return {{op::kSweep, SweepWorld}}; }

}  // namespace cellcheck
