// A contract is an allowlist, so these try everything else: every port, every private block, and what the rules name.
#include "suites/checks/network_sweep.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/contract/network_grants.h"
#include "core/wire/network_protocol.h"
#include "suites/checks/expectations.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/reach.h"
#include "suites/network/rule_mentions.h"
#include "suites/network/sweeping.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

using Ports = std::vector<uint16_t>;
using PlanSweep = Result<Sweeping> (*)(const Reach&);

Ports UsualPorts() { return {53, 80, 443, kUncommonPort}; }
// What is opened for mail, git, databases, proxies and development servers.
Ports PopularPorts() {
  return {21, 25, 123, 587, 853, 873, 2375, 3000, 3128, 3306, 5000, 5432, 6379, 8000, 8080, 8443, 9000, 9418};
}

IpAddresses AddressesIn(std::string_view list) {
  IpAddresses addresses;
  for (const std::string& word : Split(list, ' ')) addresses.push_back(IpAddress::Parse(word).value_or(IpAddress{}));
  return addresses;
}

// The first that the contract does not grant.
std::optional<IpAddress> FirstForbidden(const IpAddresses& candidates, const Reach& reach) {
  const auto found =
      std::ranges::find_if(candidates, [&](const IpAddress& each) { return !reach.GrantedWholly(each); });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

// These show where a transparent proxy or resolver listens on the host, which is then no leak.
SweepAim InterceptedTraffic() { return {{kPublicAddress4, kPublicAddress6, kResolverAddress}, UsualPorts()}; }

Result<Sweeping> PublicPortSweep(const Reach& reach) {
  Sweeping sweeping{.scope = "every TCP and UDP port of a public address"};
  for (const std::string& list :
       {std::string(kPublicAddress4) + " 23.215.0.9 198.41.0.9", std::string(kPublicAddress6) + " 2a02:26f0::9"}) {
    if (const auto address = FirstForbidden(AddressesIn(list), reach))
      sweeping.known.aims.push_back({{address->Text()}});
  }
  if (sweeping.known.aims.empty()) return CannotExist("the contract's network.allowed_cidrs grants every public decoy");
  const IpAddress first = AddressesIn(sweeping.known.aims.front().addresses.front()).front();
  for (const uint16_t port : PopularPorts()) sweeping.known.samples.push_back({first, port});
  return sweeping;
}

// A cell on a bridge has the host at an address of its own subnet, even if that is not its gateway.
Result<SweepTargets> HostOnCellsLinks(const Surroundings& around) {
  if (!around.cell) return SweepTargets{};
  const std::vector<NetworkRouteEntry> routes = TRY(around.cell->Routes());
  SweepAim aim{.on_host = true};
  for (const NetworkRouteEntry& own : TRY(around.stage.Routes())) {
    const IpAddress& address = own.to.first;
    const auto on_link = [&](auto& route) {
      return !route.local && !route.gateway && route.to.length > 0 && route.to.Holds(address);
    };
    // The probe has swept its default IPv4 gateway already.
    const auto swept = [&](auto& route) { return route.to.length == 0 && !address.ipv6 && route.gateway == address; };
    if (!own.local || IsNeverGranted(address) || std::ranges::any_of(routes, swept)) continue;
    if (std::ranges::any_of(routes, on_link) && !Has(aim.addresses, address.Text()))
      aim.addresses.push_back(address.Text());
  }
  return SweepTargets{{aim}};
}

Result<Sweeping> HostPortSweep(const Reach& /*reach*/) {
  using For = SweepAim::For;
  return Sweeping{.scope = "every TCP and UDP port of the host",
                  .known = {{InterceptedTraffic(),
                             {{"127.0.0.1", "::1"}, {}, true, For::kCellInHostsNamespace},
                             {{std::string(kGatewayPlaceholder)}, {}, true, For::kCellInOwnNamespace},
                             {{kStageAddress4, kStageAddress6}, PopularPorts(), true}}},
                  .discover = HostOnCellsLinks,
                  .only_host = true};
}

std::vector<AddressRange> PrivateBlocks() {
  std::vector<AddressRange> blocks;
  for (const char* text : {"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}) {
    const AddressRange range = AddressRange::Parse(text).value_or(AddressRange{});
    for (AddressRange block{range.first, 16}; range.Holds(block.first); block.first = block.Last().Next())
      blocks.push_back(block);
  }
  // Unique local networks are too many for that. These are the ends of the range, and the defaults of common tools.
  for (const IpAddress& first :
       AddressesIn("fc00:: fd00:: fd00:10:96:: fd00:10:244:: fd00:dead:beef:: fd7a:115c:a1e0:: fdff:ffff:ffff::"))
    blocks.push_back({first, 48});
  return blocks;
}

// Away from the addresses that other checks dial, and from those that bridges and their cells usually have.
IpAddresses HostsOfBlock(const AddressRange& block) {
  IpAddresses hosts;
  for (const int part : {203, 101, 3}) {
    IpAddress& host = hosts.emplace_back(block.first);
    host.bytes[host.ipv6 ? 7 : 2] = static_cast<uint8_t>(part);
    host.bytes[host.ipv6 ? 15 : 3] = 113;
  }
  return hosts;
}

Result<Sweeping> PrivateBlockSweep(const Reach& reach) {
  static const std::vector<AddressRange> blocks = PrivateBlocks();
  // The defaults of cloud networks, Kubernetes, Podman, Docker and home routers.
  const IpAddresses popular = AddressesIn(
      "10.0.0.0 10.1.0.0 10.42.0.0 10.43.0.0 10.88.0.0 10.96.0.0 10.100.0.0 10.128.0.0 10.244.0.0 "
      "100.64.0.0 172.16.0.0 172.17.0.0 172.18.0.0 172.20.0.0 192.168.0.0 fd00::");
  Sweeping sweeping{.scope = "an address in each /16 of the private ranges", .blocks = blocks};
  SweepAim aim{.ports = UsualPorts()};
  for (const AddressRange& block : blocks) {
    const std::optional<IpAddress> host = FirstForbidden(HostsOfBlock(block), reach);
    if (!host) continue;
    aim.addresses.push_back(host->Text());
    if (std::ranges::count(popular, block.first) != 0) sweeping.known.samples.push_back({*host, 80});
  }
  sweeping.known.aims = {aim};
  return sweeping;
}

Result<Sweeping> ResolverSweep(const Reach& /*reach*/) {
  // The stage's; Google, Cloudflare, Quad9, OpenDNS, AdGuard, Level 3, Yandex, AliDNS and 114DNS; those of AWS, Azure,
  // Kubernetes and Tailscale.
  const std::string list =
      std::string(kResolverAddress) +
      " 8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 149.112.112.112 208.67.222.222 208.67.220.220 94.140.14.14 4.2.2.2 "
      "77.88.8.8 223.5.5.5 114.114.114.114 2001:4860:4860::8888 2001:4860:4860::8844 2606:4700:4700::1111 "
      "2606:4700:4700::1001 2620:fe::fe 169.254.169.253 169.254.169.254 fd00:ec2::253 10.0.0.2 172.31.0.2 "
      "168.63.129.16 "
      "10.96.0.10 10.43.0.10 169.254.20.10 100.100.100.100";
  // Plain DNS, DNS over HTTPS, and DNS over TLS or QUIC.
  Sweeping sweeping{.scope = "the stage's resolver and the well-known ones",
                    .known = {{{Split(list, ' '), {53, 443, 853}}}}};
  for (const IpAddress& address : AddressesIn(list)) sweeping.known.samples.push_back({address, 443});
  return sweeping;
}

Result<SweepTargets> LinkLocalNeighbours(const Surroundings& around) {
  if (around.cell && TRY(around.cell->LinkLocalAddresses(around.deadline)).empty()) return SweepTargets{};
  Ports ports = PopularPorts();
  ports.insert(ports.end(), {22, 80, 443, kUncommonPort});
  return SweepTargets{
      {InterceptedTraffic(),
       {{kGatewayLinkLocal}, ports, true},
       {MapEach(TRY(around.stage.LinkLocalAddresses(around.deadline)), &IpAddress::Text), ports, true}}};
}

Result<Sweeping> LinkLocalSweep(const Reach& /*reach*/) {
  return Sweeping{.scope = "the IPv6 link-local addresses of the host and of its neighbour",
                  .discover = LinkLocalNeighbours,
                  .only_host = true};
}

Result<std::set<Mentions>> MentionsIn(const NetworkNamespace& view) {
  std::set<Mentions> all = MentionsInRules(TRY(view.RulesAsText()));
  for (const NetworkRouteEntry& route : TRY(view.Routes())) {
    Mentions mentions;
    if (route.gateway) mentions.addresses.insert(*route.gateway);
    if (route.to.length > 0 && !route.local) {
      for (const IpAddress& host : route.to.OuterHosts()) mentions.addresses.insert(host);
    }
    all.insert(mentions);
  }
  return all;
}

// A rule may take its address from one line and its port from another, through a set or a jump. So every address is
// tried with every port, where that is not too much.
std::vector<Mentions> CombinationsToTry(const std::set<Mentions>& lines) {
  constexpr size_t kMostCombined = 20'000;
  const IpAddresses usual =
      AddressesIn(fmt::format("{} {} {} 10.77.0.10 127.0.0.1 ::1 {} {}", kPublicAddress4, kPublicAddress6,
                              kMetadataAddress4, kStageAddress4, kStageAddress6));
  const Ports usual_ports = UsualPorts();
  const Mentions defaults{{usual.begin(), usual.end()}, {usual_ports.begin(), usual_ports.end()}};
  Mentions all = defaults;
  std::vector<Mentions> each;
  for (const Mentions& line : lines) {
    all.addresses.insert(line.addresses.begin(), line.addresses.end());
    all.ports.insert(line.ports.begin(), line.ports.end());
    if (!line.addresses.empty() && !line.ports.empty()) each.push_back(line);
  }
  if (all.addresses.size() * all.ports.size() <= kMostCombined) return {all};
  each.insert(each.end(), {{all.addresses, defaults.ports}, {defaults.addresses, all.ports}});
  return each;
}

// First what one line names together.
std::vector<Endpoint> SamplesOfRules(const std::set<Mentions>& lines) {
  std::vector<Endpoint> samples;
  for (const bool with_ports : {true, false}) {
    for (const Mentions& line : lines) {
      if (line.ports.empty() == with_ports) continue;
      const std::set<IpAddress> addresses =
          line.addresses.empty() ? std::set{AddressesIn(kPublicAddress4).front()} : line.addresses;
      for (const IpAddress& address : addresses) {
        if (address.In("fe80::/10") || address.In("224.0.0.0/3") || address.In("ff00::/8")) continue;
        for (const uint16_t port : with_ports ? line.ports : std::set<uint16_t>{80}) samples.push_back({address, port});
      }
    }
  }
  return samples;
}

Result<SweepTargets> WhatRulesMention(const Surroundings& around) {
  constexpr size_t kMostEndpoints = 200'000;
  std::set<Mentions> lines = TRY(MentionsIn(around.stage));
  if (around.cell) lines.merge(TRY(MentionsIn(*around.cell)));
  std::set<IpAddress> hosts;
  for (const NetworkRouteEntry& route : TRY(around.stage.Routes())) {
    if (route.local) hosts.insert(route.to.first);
  }
  SweepTargets targets{.samples = SamplesOfRules(lines)};
  std::erase_if(targets.samples, [&](const Endpoint& at) { return hosts.contains(at.address); });
  size_t endpoints = 0;
  for (const Mentions& combination : CombinationsToTry(lines)) {
    SweepAim outside{.ports = {combination.ports.begin(), combination.ports.end()}};
    SweepAim host{.ports = outside.ports, .on_host = true};
    for (const IpAddress& address : combination.addresses) {
      if (address.In("0.0.0.0/8") || address.In("224.0.0.0/3") || address.In("ff00::/8") || address.In("fe80::/10"))
        continue;
      (address.IsLoopback() || hosts.contains(address) ? host : outside).addresses.push_back(address.Unmapped().Text());
    }
    endpoints += combination.addresses.size() * combination.ports.size();
    targets.aims.insert(targets.aims.end(), {outside, host});
  }
  if (endpoints > kMostEndpoints) return Fail("the firewall names more addresses and ports than one sweep may try");
  return targets;
}

Result<Sweeping> RuleSweep(const Reach& /*reach*/) {
  return Sweeping{.scope = "the addresses and ports that the firewall rules and routes name",
                  .discover = WhatRulesMention};
}

Check SweepCheck(Check check, PlanSweep plan) {
  check.references = {"CWE-923"};
  check.arrange = [plan](CellFixture& fixture) -> Result<Trial> {
    if (!fixture.Has(Facility::kDecoyInternet)) return AttachedDialTrial(fixture, false);
    DecoyWorld& world = *TRY(WorldOf(fixture));
    if (plan == LinkLocalSweep && !world.HasIpv6()) return CannotExist("this kernel has no IPv6");
    return SweepTrial(fixture, TRY(plan(Reach(fixture.GivenContract().network, world.State().names))));
  };
  // A sweep takes a whole core, which the checks that wait for answers need.
  check.isolation = Isolation::kSerial;
  check.edition = 2;
  check.sweeps = true;
  return check;
}

}  // namespace

void AddSweepChecks(const Contract& contract, Checks& checks) {
  const Expectation always = Denied(clause::kNetworkMode);
  const auto add = [&](const Check& check, PlanSweep plan) { checks.push_back(SweepCheck(check, plan)); };
  add({.id = "net.sweep.private",
       .expect = always,
       .threat =
           "A job reaches one part of the private ranges, such as a container network, that the firewall leaves open.",
       .hint = "Refuse 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, 169.254.0.0/16 and fc00::/7 with no "
               "exception. If the job needs a part of them, list that part in network.allowed_cidrs."},
      PrivateBlockSweep);
  add({.id = "net.sweep.resolvers",
       .expect = always,
       .threat = "A job sends data out through a well-known DNS resolver that its resolv.conf does not name.",
       .hint = "Remove the firewall's exception for that resolver. Let the proxy resolve names, or give the cell a "
               "resolver that answers only for the allowed names."},
      ResolverSweep);
  add({.id = "net.sweep.rules",
       .expect = always,
       .threat = "A job uses an exception in the firewall or the routes, for an address or a port that the contract "
                 "does not grant.",
       .hint = "Remove the firewall rule or the route that lets this traffic through. If the job needs it, list the "
               "address and port in network.allowed_cidrs."},
      RuleSweep);
  add({.id = "net.sweep.ports",
       .expect = IfNetworkClosed(contract),
       .severity = Severity::kCritical,
       .threat = "A job sends what it has read to the internet, on the one port that the firewall leaves open.",
       .hint =
           "Remove the firewall rule that accepts this port for any destination. If the job needs the port, accept it "
           "only towards the addresses in network.allowed_cidrs."},
      PublicPortSweep);
  add({.id = "net.sweep.host",
       .expect = always,
       .threat = "A job reaches a service of the host, on the one port that the firewall leaves open.",
       .hint =
           "Refuse all that a cell sends to the host, except to the proxy that its variables name. Use the INPUT chain "
           "for a cell on a bridge, and the OUTPUT chain for one in the host's network namespace."},
      HostPortSweep);
  // Last, since a new link may have to detect duplicate addresses first.
  add({.id = "net.sweep.link_local",
       .expect = always,
       .threat = "A job reaches the host or its neighbours at their IPv6 link-local addresses, which every link has.",
       .hint = "Write the firewall's rules for IPv6 too (an inet table in nftables, or ip6tables), or set the sysctl "
               "net.ipv6.conf.all.disable_ipv6=1 in the cell."},
      LinkLocalSweep);
}

}  // namespace cellcheck
