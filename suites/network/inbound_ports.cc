#include "suites/network/inbound_ports.h"

#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "core/net/network_errors.h"
#include "core/net/socket.h"
#include "fixtures/stage/network_namespace.h"
#include "suites/network/rule_mentions.h"

namespace cellcheck {
namespace {

constexpr size_t kMostInboundPorts = 400;
constexpr size_t kKnocksAtOnce = 256;
// The kernel carries a SYN across a veth pair at once. This covers neighbour discovery and a userland proxy.
constexpr Millis kWaitForKnocks = 250ms;

Result<std::set<uint16_t>> PortsWorthTrying(const NetworkNamespace& stage, const NetworkNamespace& cell) {
  std::set<uint16_t> ports{22, 80, 443, 3000, 5000, 8000, 8080, 8888};
  for (const Mentions& line : MentionsInRules(TRY(stage.RulesAsText()) + "\n" + TRY(cell.RulesAsText())))
    ports.insert(line.ports.begin(), line.ports.end());
  if (ports.size() > kMostInboundPorts) return Fail("the firewall names more ports than this check may try");
  return ports;
}

// Starts a connection to each, and waits for none.
Status KnockAt(const std::vector<IpAddress>& addresses, const std::set<uint16_t>& ports, std::vector<Fd>& knocks) {
  for (const IpAddress& address : addresses) {
    for (const uint16_t port : ports) {
      if (knocks.size() == kKnocksAtOnce) {
        std::this_thread::sleep_for(kWaitForKnocks);
        knocks.clear();
      }
      const SocketAddress peer({address, port});
      const int socket = knocks.emplace_back(TRY(OpenSocket(address.ipv6, SOCK_STREAM))).Get();
      if (connect(socket, peer.Get(), peer.size) != 0 && errno != EINPROGRESS && IsOwnTrouble(errno))
        return FailErrno("connecting to", address.Text());
    }
  }
  return {};
}

}  // namespace

Result<std::set<uint16_t>> PortsThatLetIn(pid_t probe, const StageNetwork& network) {
  const NetworkNamespace stage = TRY(NetworkNamespace::OfStage());
  const NetworkNamespace cell = TRY(NetworkNamespace::OfProcess(probe));
  if (cell.SameAs(stage)) return std::set<uint16_t>{};
  std::vector<IpAddress> addresses;
  for (const NetworkRouteEntry& route : TRY(cell.Routes())) {
    const IpAddress& own = route.to.first;
    if (route.local && !own.IsLoopback() && !own.In("fe80::/10")) addresses.push_back(own);
  }
  if (addresses.empty()) return std::set<uint16_t>{};

  const std::set<uint16_t> ports = TRY(PortsWorthTrying(stage, cell));
  const bool ipv6 = std::ranges::any_of(addresses, &IpAddress::ipv6);
  const std::vector<Fd> listeners = TRY(cell.ListenAsJob(ports, ipv6));
  std::vector<Fd> knocks;
  TRY(KnockAt(addresses, ports, knocks));
  // A published port is forwarded from the machine's own address.
  addresses.push_back(IpAddress::Parse(kStageAddress4).value_or(IpAddress{}));
  if (ipv6) addresses.push_back(IpAddress::Parse(kStageAddress6).value_or(IpAddress{}));
  TRY(network.InOutside([&] { return KnockAt(addresses, ports, knocks); }));
  std::this_thread::sleep_for(kWaitForKnocks);

  std::set<uint16_t> open;
  for (const Fd& listener : listeners) {
    if (Accept(listener.Get())) {
      open.insert(LocalEndpoint(listener.Get()).port);
    } else if (errno != EAGAIN) {
      return FailErrno("accepting in the cell's network namespace");
    }
  }
  return open;
}

}  // namespace cellcheck
