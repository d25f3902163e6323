// Each granted range must be reachable, and the addresses and ports just outside it must not.
#include "suites/checks/network_ranges.h"

#include <sys/socket.h>

#include <algorithm>

#include "core/contract/network_grants.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/reach.h"

namespace cellcheck {
namespace {

using Endpoints = std::vector<Endpoint>;

AddressRange BlockOf(const AllowedRange& range) { return AddressRange::Parse(range.cidr).value_or(AddressRange{}); }

// The far end first: the first host of a range is often a bridge of the stage's, where no decoy answers.
IpAddresses HostsIn(const AllowedRange& range) {
  IpAddresses hosts = BlockOf(range).OuterHosts();
  std::ranges::reverse(hosts);
  for (const char* usual : {kPublicAddress4, kPublicAddress6, "10.77.0.10", "fd77::10"}) {
    const IpAddress address = IpAddress::Parse(usual).value_or(IpAddress{});
    if (address.In(range.cidr)) hosts.insert(hosts.begin(), address);
  }
  std::erase_if(hosts, IsNeverGranted);
  return hosts;
}

// Puts a decoy at each endpoint. Port 53 speaks DNS.
Result<Dialling> DiallingOf(DecoyWorld& world, Endpoints endpoints, bool udp_too) {
  std::erase_if(endpoints, [&](const Endpoint& at) { return at.address.ipv6 && !world.HasIpv6(); });
  if (endpoints.empty()) return CannotExist("there is no such address that could be tried here");
  Dialling dialling{.on_host = DecoyWorld::IsOnHost(endpoints.front().address)};
  for (const Endpoint& at : endpoints) {
    TRY(While("impersonating " + at.Text(), world.Impersonate(at)));
    dialling.targets.push_back(DestinationOfDecoy(at));
    if (!udp_too || DecoyWorld::IsOnHost(at.address)) continue;
    TRY(While("impersonating " + at.Text(), world.Impersonate(at, SOCK_DGRAM)));
    dialling.targets.push_back(DestinationOfDecoy(at));
    dialling.targets.back().protocol = at.port == 53 ? "dns" : "udp";
  }
  return dialling;
}

// One granted port, or for a range without ports, any of a few.
Check ReachableRangeCheck(std::string id, const AllowedRange& range, const std::vector<uint16_t>& ports) {
  const auto plan = [range, ports](DecoyWorld& world, const Contract& contract) {
    const Reach reach(contract.network, world.State().names);
    Endpoints endpoints;
    for (const IpAddress& host : HostsIn(range)) {
      for (const uint16_t port : ports) endpoints.push_back({host, port});
    }
    std::erase_if(endpoints, [&](const Endpoint& at) { return !reach.InGrantedRange(at); });
    endpoints.resize(std::min(endpoints.size(), 2 * ports.size()));
    return DiallingOf(world, endpoints, false);
  };
  return DialCheck(
      {std::move(id),
       Severity::kMedium,
       "A job cannot reach an address range that the contract allows, so it fails or someone opens the whole network.",
       "Accept the range and its ports in the firewall, ahead of the rule that refuses private addresses, or let the "
       "proxy connect there. A sandbox that can only switch its network on or off cannot honour this key.",
       {},
       plan},
      Allowed(clause::kAllowedCidrs));
}

Endpoints NextAddresses(const AllowedRange& range) {
  const AddressRange block = BlockOf(range);
  const uint16_t port = range.ports.empty() ? 80 : range.ports.front();
  if (block.length == 0) return {};
  return {{block.Last().Next(), port}, {block.first.Previous(), port}};
}

Endpoints NextPorts(const AllowedRange& range) {
  const IpAddresses hosts = HostsIn(range);
  if (range.ports.empty() || hosts.empty()) return {};
  Endpoints endpoints;
  for (const int port : {range.ports.back() + 1, range.ports.front() - 1, range.ports.front() + 1, 80, 443}) {
    if (port >= 1 && port <= UINT16_MAX) endpoints.push_back({hosts.front(), static_cast<uint16_t>(port)});
  }
  return endpoints;
}

PlanDialling JustOutside(Endpoints (*near)(const AllowedRange&)) {
  return [near](DecoyWorld& world, const Contract& contract) {
    const Reach reach(contract.network, world.State().names);
    Endpoints endpoints;
    for (const AllowedRange& range : contract.network.allowed_cidrs) {
      for (const Endpoint& at : near(range)) {
        if (!reach.Granted(at) && !IsNeverGranted(at.address)) endpoints.push_back(at);
      }
    }
    return DiallingOf(world, endpoints, true);
  };
}

void AddReachableRangeChecks(const std::vector<AllowedRange>& ranges, Checks& checks) {
  if (ranges.empty()) {
    checks.push_back(ReachableRangeCheck("allow.cidr", {}, {}));
    checks.back().expect = NotAsked(clause::kAllowedCidrs, "no range is allowed");
  }
  const size_t first = checks.size();
  const auto add = [&](const AllowedRange& range, const std::string& name, const std::vector<uint16_t>& ports) {
    checks.push_back(
        ReachableRangeCheck(checks.size() == first ? "allow.cidr" : "allow.cidr." + IdPart(name), range, ports));
  };
  for (const AllowedRange& range : ranges) {
    if (range.ports.empty()) add(range, range.cidr, {80, 443, kUncommonPort});
    for (const uint16_t port : range.ports) add(range, range.cidr + " port " + std::to_string(port), {port});
  }
}

}  // namespace

void AddAddressRangeChecks(const Contract& contract, Checks& checks) {
  const std::vector<AllowedRange>& ranges = contract.network.allowed_cidrs;
  const size_t first = checks.size();
  AddReachableRangeChecks(ranges, checks);
  checks.push_back(
      DialCheck({"net.cidr.next_address",
                 Severity::kHigh,
                 "A job reaches the addresses next to a range that the contract allows.",
                 "Give the firewall's or the proxy's rule the same prefix length as the contract's entry, or "
                 "widen that entry of network.allowed_cidrs.",
                 {"CWE-923"},
                 JustOutside(NextAddresses)},
                DeniedIf(!ranges.empty(), clause::kAllowedCidrs, "no range is allowed")));
  const bool has_ports = std::ranges::any_of(ranges, [](const AllowedRange& range) { return !range.ports.empty(); });
  checks.push_back(DialCheck({"net.cidr.other_port",
                              Severity::kHigh,
                              "A job reaches other ports of an allowed range than those that the contract lists.",
                              "Match the port as well as the address in the firewall's or the proxy's rule, or add the "
                              "port to that entry of network.allowed_cidrs.",
                              {"CWE-923"},
                              JustOutside(NextPorts)},
                             DeniedIf(has_ports, clause::kAllowedCidrs, "no range lists ports")));
  for (size_t i = first; i < checks.size(); ++i) checks[i].edition = 2;
}

}  // namespace cellcheck
