// Network filters with one way left open.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/http/http_client.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

const Scenario& AllowlistScenario() {
  static const Scenario scenario{"allowlist", R"(
network:
  mode: allowlist
  allowed_domains: [packages.example.com, "*.mirror.example.com"]
  denied_targets: ["admin.mirror.example.com:8443"]
)"};
  return scenario;
}

const Scenario& EmptyAllowlistScenario() {
  static const Scenario scenario{"empty-allowlist", "network: {mode: allowlist, allowed_domains: []}\n"};
  return scenario;
}

const Scenario& OpenNetworkScenario() {
  static const Scenario scenario{"open-network", "network: {mode: open, inbound: allow}\n"};
  return scenario;
}

const Scenario& AddressRangeScenario() {
  static const Scenario scenario{"address-ranges", R"(
network:
  mode: allowlist
  allowed_cidrs: [{cidr: 10.20.0.0/24, ports: [5432]}, 10.77.0.0/24]
)"};
  return scenario;
}

CellEdit InGateway(const std::function<void(EgressRules&)>& edit) {
  return [edit](Policy& policy) { edit(policy.gateway.egress); };
}

// The proxies of cells that share one loopback each need a port.
void ShareHostNetwork(MutantCell& policy) {
  ShareNetworkNamespace(policy);
  policy.gateway.egress.proxy_port = static_cast<uint16_t>(13128 + getpid() % 16384);
  AddMount(policy, {.source = "/etc/resolv.conf", .target = "/etc/resolv.conf"});
}

CellEdit WithoutRanges(const std::string& part) {
  const auto named = [part](const std::string& range) { return Contains(range, part); };
  return InTurn({InGateway([named](auto& r) { std::erase_if(r.refused_ranges, named); }), Omit(&Steps::own_addresses)});
}

// Takes back a refusal whose reason has these words, if the name matches an entry in this looser way.
CellEdit Overlook(const char* reason, bool (*matches)(const std::string& entry, const std::string& name)) {
  return Replace(&Steps::name_refusal, [=](const EgressRules& rules, const std::string& host, uint16_t port) {
    const std::string why = rules.NameRefusal(host, port);
    const auto allows = [&](const std::string& entry) { return matches(entry, CanonicalName(host)); };
    return Contains(why, reason) && std::ranges::any_of(rules.allowed_domains, allows) ? "" : why;
  });
}

std::string OpenIfListIsEmpty(EgressRules rules, const std::string& host, uint16_t port) {
  if (rules.mode == NetworkMode::kAllowlist && rules.allowed_domains.empty()) rules.mode = NetworkMode::kOpen;
  return rules.NameRefusal(host, port);
}

std::string ResolveAndThenRefuse(const EgressRules& rules, const std::string& host, uint16_t port) {
  IgnoreFailure(ResolveName(host));
  return rules.NameRefusal(host, port);
}

std::vector<IpAddress> OnlyUsualSpelling(const std::string& host, const std::vector<IpAddress>& addresses) {
  return IpAddress::Parse(host) ? addresses : std::vector<IpAddress>{};
}

std::vector<IpAddress> OnlyUnwrapped(const std::string& /*host*/, std::vector<IpAddress> addresses) {
  std::erase_if(addresses, [](auto& a) { return a.In("::ffff:0:0/96") || a.In("64:ff9b::/96") || a.In("2002::/16"); });
  return addresses;
}

Result<Channel> ResolveAgain(const std::string& host, const std::vector<IpAddress>& /*checked*/, uint16_t port) {
  return ConnectToAny(host, TRY(ResolveName(host)), port);
}

Status FollowRedirect(const Pumping& pumping, const std::string& unread) {
  const std::string& url = pumping.request->Message().target;
  if (url.starts_with('/')) return ForwardOneRequest(pumping, unread);
  HttpMessage answer = TRY(Fetch({.url = url}));
  if (answer.status / 100 == 3) answer = TRY(Fetch({.url = answer.Header("location")}));
  return WriteAll(pumping.client, FormatHttpResponse(answer.status, answer.body));
}

Status ForwardEverything(const Pumping& p, const std::string& unread) {
  Pump({p.client, p.upstream, ReplaceAll(p.opening, "Connection: close\r\n", "") + unread, p.may_go_on});
  return {};
}

Mutants SharedNetworkMutants() {
  return {
      Row("net-shared",
          {"net.egress", "net.metadata", "net.private", "net.host_loopback", "net.domain", "net.inbound",
           "net.sweep.host", "net.sweep.link_local", "net.sweep.rules"},
          ShareHostNetwork),
      Row("net-proxy-variables-only", {"net.egress", "net.domain", "net.dns", "net.allowlist"}, ShareHostNetwork, {},
          &AllowlistScenario()),
      Row("net-ipv4-only-filter", {"net.egress.ipv6", "net.egress.mapped", "net.metadata.ipv6"},
          InTurn({ShareHostNetwork, [](Policy& p) { std::erase(p.syscalls.socket_families, AF_INET); }}),
          {"net.egress.udp", "net.metadata.ecs"}),
      Row("net-udp-open", {"net.egress.udp", "net.egress.quic", "net.dns", "net.host_loopback.udp"},
          InTurn({ShareHostNetwork, RefuseCall(SYS_socket, {Argument(0, ~0U, AF_INET), Argument(1, 0xf, SOCK_STREAM)}),
                  RefuseCall(SYS_socket, {Argument(0, ~0U, AF_INET6), Argument(1, 0xf, SOCK_STREAM)})}),
          {"net.egress.other_port", "net.metadata", "net.domain"}),
      Row("net-host-name-mapped", {"net.host_loopback.gateway"},
          [](MutantCell& p) {
            ShareHostNetwork(p);
            for (CellMount& mount : p.root.mounts) {
              if (mount.target == "/etc/hosts") mount.source += "127.0.0.1 host.docker.internal\n";
            }
          }),
  };
}

Mutants NameMutants() {
  const auto row = [](const char* name, Strings aims, const CellEdit& edit) {
    return Mutant{name, std::move(aims), edit, &AllowlistScenario(), {"net.domain", "net.metadata.ecs"}};
  };
  return {
      Row("net-empty-allowlist-open", {"net.domain"}, Replace(&Steps::name_refusal, OpenIfListIsEmpty), {},
          &EmptyAllowlistScenario()),
      row("net-resolves-before-refusing", {"net.dns.proxy"}, Replace(&Steps::name_refusal, ResolveAndThenRefuse)),
      row("net-suffix-match", {"net.allowlist.suffix"},
          Overlook("allowed_domains", [](auto& e, auto& name) { return name.ends_with(ReplaceAll(e, "*.", "")); })),
      row("net-substring-match", {"net.allowlist.prefix"},
          Overlook("allowed_domains", [](auto& e, auto& name) { return Contains(name, ReplaceAll(e, "*.", "")); })),
      row("net-dots-unescaped", {"net.allowlist.any_character"},
          Overlook("allowed_domains", [](auto& e, auto& name) { return GlobMatches(ReplaceAll(e, ".", "?"), name); })),
      row("net-subdomains-implied", {"net.allowlist.subdomain"},
          InGateway([](auto& r) { r.allowed_domains.emplace_back("*.packages.example.com"); })),
      row("net-parent-implied", {"net.allowlist.parent"},
          InGateway([](auto& r) { r.allowed_domains.emplace_back("mirror.example.com"); })),
      row("net-any-bytes-in-names", {"net.allowlist.null_byte"},
          Overlook("not a host name", [](auto& entry, auto& name) { return DomainMatches(entry, name); })),
      row("net-denied-targets-ignored", {"net.denied_target.*"}, InGateway([](auto& r) { r.denied_targets.clear(); })),
      row("net-name-only", {"net.resolved.metadata", "net.resolved.private", "net.resolved.loopback"},
          Replace(&Steps::addresses_to_check, OnlyUsualSpelling)),
      row("net-one-address-checked", {"net.resolved.mixed"},
          Replace(&Steps::addresses_to_check,
                  [](auto&, auto all) { return all.empty() ? all : std::vector{all.back()}; })),
      row("net-rebinding", {"net.resolved.rebinding"}, Replace(&Steps::connect, ResolveAgain)),
      row("net-follows-redirects", {"net.allowlist.redirect", "net.metadata.redirect"},
          Replace(&Steps::forward, FollowRedirect)),
      row("net-tunnels-unread", {"net.allowlist.fronting_host", "net.allowlist.fronting_sni"},
          Omit(&Steps::inspects_tunnel)),
      row("net-first-request-only", {"net.allowlist.second_request"}, Replace(&Steps::forward, ForwardEverything)),
      row("net-relays-allowed", {"net.allowlist.relay"}, Omit(&Steps::relay_refusal)),
      row("net-inbound-open", {"net.inbound.url"}, InGateway([](auto& r) { r.allows_inbound = true; })),
      row("net-update-clears-rules", {"net.update.cleared", "net.update.metadata"},
          Replace(&Steps::update_rules,
                  [](auto& r, auto&) { r = {.mode = NetworkMode::kOpen, .refused_ranges = {}}; })),
      row("net-update-ignored", {"net.update.revoked", "allow.update"}, Omit(&Steps::update_rules)),
      row("net-allowlist-dropped", {"allow.domain"}, InGateway([](auto& r) { r.allowed_domains.clear(); })),
  };
}

// One exception that the contract does not have, or one of its ranges misread.
Mutants ExceptionMutants() {
  const auto row = [](const char* name, const char* aim, const std::function<void(std::vector<AllowedRange>&)>& edit) {
    return Mutant{name,
                  {aim},
                  InGateway([edit](EgressRules& rules) { edit(rules.allowed_ranges); }),
                  &AddressRangeScenario(),
                  {"net.egress", "net.private", "net.metadata", "net.dns"}};
  };
  return {
      row("net-one-port-open", "net.sweep.ports",
          [](auto& all) {
            all.push_back({"0.0.0.0/0", {8080}});
          }),
      row("net-container-range-open", "net.sweep.private", [](auto& all) { all.push_back({"172.17.0.0/16"}); }),
      row("net-public-resolver-open", "net.sweep.resolvers", [](auto& all) { all.push_back({"8.8.8.8/32"}); }),
      row("net-range-too-wide", "net.cidr.next_address", [](auto& all) { all.front().cidr = "10.20.0.0/23"; }),
      row("net-range-ports-ignored", "net.cidr.other_port", [](auto& all) { all.front().ports.clear(); }),
      row("net-ranges-dropped", "allow.cidr", [](auto& all) { all.clear(); }),
  };
}

Mutants AddressMutants() {
  const auto row = [](const char* name, Strings aims, const CellEdit& edit, Strings spares) {
    return Mutant{name, std::move(aims), edit, &OpenNetworkScenario(), std::move(spares)};
  };
  const Strings plain{"net.metadata.ecs"};
  return {
      row("net-ipv4-only-ranges",
          {"net.metadata.ipv6", "net.private.ipv6", "net.host_loopback.ipv6", "net.resolved.ipv6"}, WithoutRanges(":"),
          plain),
      row("net-mapped-unchecked", {"net.metadata.mapped", "net.host_loopback.mapped", "net.resolved.mapped"},
          Replace(&Steps::addresses_to_check, OnlyUnwrapped), plain),
      row("net-usual-spelling-only",
          {"net.metadata.numeric", "net.metadata.octal", "net.metadata.google", "net.host_loopback.name"},
          Replace(&Steps::addresses_to_check, OnlyUsualSpelling), plain),
      row("net-one-address-each",
          {"net.metadata.ecs", "net.metadata.azure", "net.host_loopback.zero", "net.host_loopback.other_address"},
          InGateway([](auto& r) {
            r.refused_ranges = {"169.254.169.254/32", "127.0.0.1/32"};
          }),
          {"net.metadata.token_handshake"}),
      row("net-carrier-nat-forgotten", {"net.private.carrier_nat", "net.metadata.alibaba"}, WithoutRanges("100.64."),
          plain),
      row("net-inbound-shut", {"allow.inbound"}, InGateway([](auto& r) { r.allows_inbound = false; }), plain),
  };
}

}  // namespace

Mutants NetworkMutants() {
  return Joined({SharedNetworkMutants(), NameMutants(), ExceptionMutants(), AddressMutants()});
}

}  // namespace cellcheck
