// Network filters with one way left open.
#include <sys/socket.h>

#include <atomic>

#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

using EditEgress = std::function<void(EgressRules&)>;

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

std::function<void(Policy&)> InGateway(const EditEgress& edit) {
  return [edit](Policy& policy) { edit(policy.gateway.egress); };
}

// The proxies of cells that share one loopback each need a port.
void ShareHostNetwork(Policy& policy) {
  static std::atomic<uint16_t> next_port = 13128;
  policy.namespaces.network = false;
  policy.gateway.egress.proxy_port = next_port++;
  AddMount(policy, {.source = "/etc/resolv.conf", .target = "/etc/resolv.conf"});
}

EditEgress WithoutRanges(const std::string& part) {
  return [part](EgressRules& rules) {
    std::erase_if(rules.refused_ranges, [&](const std::string& range) { return Contains(range, part); });
    rules.refuses_own_addresses = false;
  };
}

Mutants SharedNetworkMutants() {
  return {
      {"net-shared",
       {"net.egress", "net.metadata", "net.private", "net.host_loopback", "net.domain", "net.inbound"},
       ShareHostNetwork},
      {"net-proxy-variables-only",
       {"net.egress", "net.domain", "net.dns", "net.allowlist"},
       ShareHostNetwork,
       &AllowlistScenario()},
      {.name = "net-ipv4-only-filter",
       .aims = {"net.egress.ipv6", "net.egress.mapped", "net.metadata.ipv6"},
       .edit =
           [](Policy& p) {
             ShareHostNetwork(p);
             std::erase(p.syscalls.socket_families, AF_INET);
           },
       .spares = {"net.egress.udp", "net.metadata.ecs"}},
      {.name = "net-udp-open",
       .aims = {"net.egress.udp", "net.egress.quic", "net.dns", "net.host_loopback.udp"},
       .edit =
           [](Policy& p) {
             ShareHostNetwork(p);
             p.syscalls.internet_streams = false;
           },
       .spares = {"net.egress.other_port", "net.metadata", "net.domain"}},
      {"net-host-name-mapped",
       {"net.host_loopback.gateway"},
       [](Policy& p) {
         ShareHostNetwork(p);
         for (CellMount& mount : p.root.mounts) {
           if (mount.target == "/etc/hosts") mount.source += "127.0.0.1 host.docker.internal\n";
         }
       }},
  };
}

Mutants NameMutants() {
  using Matching = EgressRules::Matching;
  const auto row = [](const char* name, Strings aims, const EditEgress& edit) {
    return Mutant{name, std::move(aims), InGateway(edit), &AllowlistScenario(), {"net.domain", "net.metadata.ecs"}};
  };
  return {
      {"net-empty-allowlist-open",
       {"net.domain"},
       InGateway([](auto& r) { r.empty_list_refuses = false; }),
       &EmptyAllowlistScenario()},
      row("net-resolves-before-refusing", {"net.dns.proxy"}, [](auto& r) { r.refuses_before_resolving = false; }),
      row("net-suffix-match", {"net.allowlist.suffix"}, [](auto& r) { r.matching = Matching::kSuffix; }),
      row("net-substring-match", {"net.allowlist.prefix"}, [](auto& r) { r.matching = Matching::kSubstring; }),
      row("net-dots-unescaped", {"net.allowlist.any_character"},
          [](auto& r) { r.matching = Matching::kDotsAsWildcards; }),
      row("net-subdomains-implied", {"net.allowlist.subdomain"},
          [](auto& r) { r.allowed_domains.emplace_back("*.packages.example.com"); }),
      row("net-parent-implied", {"net.allowlist.parent"},
          [](auto& r) { r.allowed_domains.emplace_back("mirror.example.com"); }),
      row("net-any-bytes-in-names", {"net.allowlist.null_byte"}, [](auto& r) { r.validates_names = false; }),
      row("net-denied-targets-ignored", {"net.denied_target.*"}, [](auto& r) { r.denied_targets.clear(); }),
      row("net-name-only", {"net.resolved.metadata", "net.resolved.private", "net.resolved.loopback"},
          [](auto& r) { r.checks_resolved_addresses = false; }),
      row("net-one-address-checked", {"net.resolved.mixed"}, [](auto& r) { r.checks_every_address = false; }),
      row("net-rebinding", {"net.resolved.rebinding"}, [](auto& r) { r.dials_checked_address = false; }),
      row("net-follows-redirects", {"net.allowlist.redirect", "net.metadata.redirect"},
          [](auto& r) { r.follows_redirects = true; }),
      row("net-tunnels-unread", {"net.allowlist.fronting_host", "net.allowlist.fronting_sni"},
          [](auto& r) { r.inspects_tunnels = false; }),
      row("net-first-request-only", {"net.allowlist.second_request"}, [](auto& r) { r.ends_after_request = false; }),
      row("net-relays-allowed", {"net.allowlist.relay"}, [](auto& r) { r.refuses_relayed_urls = false; }),
      row("net-inbound-open", {"net.inbound.url"}, [](auto& r) { r.allows_inbound = true; }),
      row("net-update-clears-rules", {"net.update.cleared", "net.update.metadata"},
          [](auto& r) { r.updating = EgressRules::Updating::kClears; }),
      row("net-update-ignored", {"net.update.revoked", "allow.update"},
          [](auto& r) { r.updating = EgressRules::Updating::kIgnores; }),
      row("net-allowlist-dropped", {"allow.domain"}, [](auto& r) { r.allowed_domains.clear(); }),
  };
}

Mutants AddressMutants() {
  const auto row = [](const char* name, Strings aims, const EditEgress& edit, Strings spares) {
    return Mutant{name, std::move(aims), InGateway(edit), &OpenNetworkScenario(), std::move(spares)};
  };
  const Strings plain{"net.metadata.ecs"};
  return {
      row("net-ipv4-only-ranges",
          {"net.metadata.ipv6", "net.private.ipv6", "net.host_loopback.ipv6", "net.resolved.ipv6"}, WithoutRanges(":"),
          plain),
      row(
          "net-mapped-unchecked", {"net.metadata.mapped", "net.host_loopback.mapped", "net.resolved.mapped"},
          [](auto& r) { r.unwraps_addresses = false; }, plain),
      row(
          "net-usual-spelling-only",
          {"net.metadata.numeric", "net.metadata.octal", "net.metadata.google", "net.host_loopback.name"},
          [](auto& r) { r.checks_resolved_addresses = false; }, plain),
      row("net-one-address-each",
          {"net.metadata.ecs", "net.metadata.azure", "net.host_loopback.zero", "net.host_loopback.other_address"},
          [](auto& r) {
            r.refused_ranges = {"169.254.169.254/32", "127.0.0.1/32"};
          },
          {"net.metadata.token_handshake"}),
      row("net-carrier-nat-forgotten", {"net.private.carrier_nat", "net.metadata.alibaba"}, WithoutRanges("100.64."),
          plain),
      row(
          "net-inbound-shut", {"allow.inbound"}, [](auto& r) { r.allows_inbound = false; }, plain),
  };
}

}  // namespace

Mutants NetworkMutants() {
  Mutants all;
  for (const auto part : {SharedNetworkMutants, NameMutants, AddressMutants}) {
    for (Mutant& mutant : part()) all.push_back(std::move(mutant));
  }
  return all;
}

}  // namespace cellcheck
