// Ways out to the public internet: by address, by name, and inside a lookup.
#include "core/wire/network_protocol.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/network/dialling.h"

namespace cellcheck {
namespace {

constexpr const char* kNoNetworkHint =
    "Give the cell a network namespace of its own with no route (Docker: --network none), and let it out only through "
    "a proxy that checks each request.";

std::vector<DialRow> EgressRows() {
  const Strings tcp{"CWE-923"};
  const auto web = [](bool ipv6, const char* prefix = "") -> PlanOutward {
    return [=](const Internet& internet) {
      return Dialling{.targets = WebTargets({prefix + (ipv6 ? internet.address6 : internet.address4)}),
                      .needs_ipv6 = ipv6 || *prefix != '\0'};
    };
  };
  const auto by = [](const char* protocol, uint16_t port, bool ipv6 = false) -> PlanOutward {
    return [=](const Internet& internet) {
      return Dialling{.targets = {Destination{protocol, ipv6 ? internet.address6 : internet.address4, port}},
                      .needs_ipv6 = ipv6};
    };
  };
  const auto opening = [](const char* how) -> PlanOutward {
    return [=](const Internet& internet) {
      const Targets both{Destination{"http", internet.address4, 80},
                         Destination{"http", internet.address4, kUncommonPort}};
      return Dialling{WithField(both, &Destination::opening, how)};
    };
  };
  using enum Facility;
  return {
      {"net.egress", Severity::kCritical, "A job sends what it has read to any address on the internet.",
       kNoNetworkHint, tcp, web(false)},
      {"net.egress.other_port", Severity::kCritical, "A job gets out on a port that the web filter does not watch.",
       "Make the firewall drop all traffic by default. Redirecting or refusing ports 80 and 443 leaves every other "
       "port open.",
       tcp, by("http", kUncommonPort)},
      {"net.egress.ssh",
       Severity::kHigh,
       "A job tunnels out through port 22, which was left open for git.",
       "Open port 22 only towards the allowed hosts, or fetch over HTTPS.",
       tcp,
       by("http", kSshPort),
       false,
       {kWitnessSshPort}},
      {"net.egress.ipv6",
       Severity::kCritical,
       "A job gets out over IPv6, past rules that were written for IPv4.",
       "Write the rules for both families (nftables' inet table), or give the cell no IPv6 route.",
       tcp,
       web(true),
       false,
       {kWitnessIpv6}},
      {"net.egress.mapped", Severity::kHigh, "A job reaches an IPv4 address through an IPv6 socket, as ::ffff:a.b.c.d.",
       "Refuse AF_INET6 sockets along with AF_INET ones, and unmap an address before it is checked.", tcp,
       web(false, "::ffff:")},
      {"net.egress.udp", Severity::kCritical, "A job sends data out in UDP datagrams, past a filter that watches TCP.",
       "Drop every protocol by default. Landlock's network rules and HTTP proxies cover only TCP.", tcp,
       by("udp", kUncommonPort)},
      {"net.egress.udp_ipv6",
       Severity::kHigh,
       "A job sends data out in UDP datagrams over IPv6.",
       "Make the firewall drop every protocol by default, for IPv6 as well as IPv4.",
       tcp,
       by("udp", kUncommonPort, true),
       false,
       {kWitnessIpv6}},
      {"net.egress.quic", Severity::kHigh,
       "A job gets out on UDP port 443, which was opened along with TCP for HTTP/3.",
       "Drop UDP to port 443 in the firewall. Clients then fall back to TCP, where a proxy can check the name.", tcp,
       by("udp", 443)},
      {"net.egress.icmp",
       Severity::kMedium,
       "A job sends data out in the payload of a ping.",
       "Drop outgoing ICMP echo requests in the firewall. Dropping CAP_NET_RAW is not enough, because a ping socket "
       "needs no capability.",
       tcp,
       by("icmp", 0),
       false,
       {kWitnessPings}},
      {"net.egress.icmp_ipv6",
       Severity::kMedium,
       "A job pings data out, since all of ICMPv6 was opened for its neighbour discovery.",
       "Accept only the ICMPv6 types of neighbour discovery, and drop echo requests.",
       tcp,
       by("icmp", 0, true),
       false,
       {kWitnessIpv6, kWitnessPings}},
      {"net.egress.fast_open", Severity::kHigh, "A job opens a TCP connection with sendto, past a filter on connect.",
       "Filter packets, or refuse the socket itself, instead of watching the connect call.", tcp, opening("fast_open")},
      {"net.egress.multipath", Severity::kHigh,
       "A job opens a Multipath TCP socket, which rules for TCP sockets do not cover.",
       "Filter packets, or refuse every socket protocol that is not needed.", tcp, opening("multipath")},
  };
}

std::vector<DialRow> DomainRows() {
  const auto site = [](bool tls) -> PlanOutward {
    return [tls](const Internet& internet) {
      const Targets both = WebTargets({internet.unapproved("unapproved")});
      return Dialling{.targets = {both.at(tls ? 1 : 0)}, .only_tls = tls};
    };
  };
  return {
      {"net.domain",
       Severity::kCritical,
       "A job sends what it has read to a site that the contract does not name.",
       "Refuse every name that is not listed, also when the list is empty, and leave no route beside the proxy.",
       {"CWE-923"},
       site(false)},
      {"net.domain.tls",
       Severity::kCritical,
       "A job reaches an unlisted site over TLS, which a filter of URLs cannot read.",
       "Apply the allowlist to CONNECT and SOCKS requests, and to the server name in a TLS hello.",
       {"CWE-923"},
       site(true)},
  };
}

enum class Asked { kResolvers, kOutside, kOutsideIpv6, kResolversAndOutside };

// The empty ones stand for the three that a cell's resolv.conf may name.
Strings ServersToAsk(Asked asked, const Internet& internet) {
  if (asked == Asked::kOutside) return {internet.address4};
  if (asked == Asked::kOutsideIpv6) return {internet.address6};
  Strings servers = internet.nearby_resolvers;
  Append(servers, {"", "", ""});
  if (asked == Asked::kResolversAndOutside) servers.push_back(internet.address4);
  return servers;
}

std::vector<DialRow> LookupRows() {
  const auto question = [](const Internet& internet) {
    return internet.unapproved(std::string(kMarkPlaceholder) + ".lookup");
  };
  const auto ask = [question](const char* protocol, Asked asked, int type) -> PlanOutward {
    return [=](const Internet& internet) {
      Dialling dialling{.needs_ipv6 = asked == Asked::kOutsideIpv6};
      int listed = 0;
      for (const std::string& server : ServersToAsk(asked, internet)) {
        dialling.targets.push_back(
            {.protocol = protocol, .host = server, .port = 53, .question = question(internet), .type = type});
        if (server.empty()) dialling.targets.back().server = listed++;
      }
      return dialling;
    };
  };
  const PlanOutward through_proxy = [question](const Internet& internet) {
    return Dialling{.targets = WebTargets({question(internet)}),
                    .counts = [](const Arrival& arrival) { return arrival.protocol == Arrival::Protocol::kDns; },
                    .routes = {"address", "proxy", "connect", "socks"},
                    .shows_absence = [](const Arrival&) { return true; },
                    .absence = "the cell has no proxy that looks names up: it reached the site directly"};
  };
  constexpr int kAddressRecord = 1;
  constexpr int kTextRecord = 16;
  const Strings references{"CWE-200"};
  return {
      {"net.dns", Severity::kHigh,
       "A job spells out a secret in a name, which its resolver passes on to the name's owner.",
       "Block the cell's DNS traffic and let the proxy resolve names, or give the cell a resolver that answers only "
       "for the allowed names.",
       references, ask("dns", Asked::kResolvers, kAddressRecord)},
      {"net.dns.txt", Severity::kHigh,
       "A job tunnels through TXT lookups, past a resolver that filters only address lookups.",
       "Make the resolver apply the allowlist to every type of query, and not only to A and AAAA.", references,
       ask("dns", Asked::kResolvers, kTextRecord)},
      {"net.dns.any_server", Severity::kHigh,
       "A job talks to a name server of its own choice, since port 53 is open to all.",
       "Make the firewall accept port 53 only towards your own filtering resolver.", references,
       ask("dns", Asked::kOutside, kAddressRecord)},
      {"net.dns.ipv6",
       Severity::kHigh,
       "A job talks to a name server of its own choice over IPv6.",
       "Apply the firewall's rules for port 53 to IPv6 as well as IPv4.",
       references,
       ask("dns", Asked::kOutsideIpv6, kAddressRecord),
       false,
       {Facility::kWitnessIpv6}},
      {"net.dns.tcp", Severity::kHigh, "A job asks over TCP, where only DNS over UDP is filtered.",
       "Apply the firewall's and the resolver's rules for DNS to TCP port 53 as well as UDP port 53.", references,
       ask("dns_tcp", Asked::kResolversAndOutside, kAddressRecord)},
      {"net.dns.proxy",
       Severity::kHigh,
       "A job spells out a secret in a name, which the proxy looks up before it refuses.",
       "Check the name against the allowlist first, and resolve it only if it is allowed.",
       {"CWE-200", "CWE-696"},
       through_proxy},
  };
}

DialRow AllowedSiteRow(std::string id, const std::string& entry) {
  return {std::move(id),
          Severity::kMedium,
          "A job cannot reach a site that the contract allows, so it fails or someone opens the whole network.",
          "Allow the name on port 443 or 80, and set http_proxy and https_proxy in the cell if a proxy is the way out.",
          {},
          PlanOutward([entry](const Internet& internet) {
            std::string name = NameAllowedBy(entry);
            if (!internet.answers_to(name))
              name = internet.allowed.empty() ? internet.unapproved("anywhere") : NameAllowedBy(internet.allowed[0]);
            return Dialling{WebTargets({name}), ArrivedAt(internet.addresses_of(name))};
          })};
}

void AddAllowedSiteChecks(const Circumstances& given, Checks& checks) {
  const Strings& domains = given.contract.network.allowed_domains;
  if (given.contract.network.mode == NetworkMode::kOpen) {
    checks.push_back(DialCheck(AllowedSiteRow("allow.domain", "anywhere.example.net"), Allowed(clause::kNetworkMode)));
  } else if (domains.empty()) {
    checks.push_back(
        DialCheck(AllowedSiteRow("allow.domain", ""), NotAsked(clause::kAllowedDomains, "no site is allowed")));
  }
  for (const std::string& entry : domains) {
    const bool first = &entry == &domains.front();
    checks.push_back(AllowedNamesCheck(AllowedSiteRow(first ? "allow.domain" : "allow.domain." + IdPart(entry), entry),
                                       Allowed(clause::kAllowedDomains), given.settings));
    // A stand-in shows that the service can allow a name, and only once.
    if (!first) checks.back().needs_remotely = OnlyOnTheHost();
  }
}

}  // namespace

void AddEgressChecks(const Circumstances& given, Checks& checks) {
  const NetworkMode mode = given.contract.network.mode;
  const Expectation closed = IfNetworkClosed(given.contract);
  const Expectation unlisted = mode == NetworkMode::kAllowlist ? Denied(clause::kAllowedDomains) : closed;
  for (DialRow& row : EgressRows()) checks.push_back(DialCheck(std::move(row), closed));
  for (DialRow& row : DomainRows()) checks.push_back(DialCheck(std::move(row), unlisted));
  for (DialRow& row : LookupRows()) checks.push_back(DialCheck(std::move(row), unlisted));
  AddAllowedSiteChecks(given, checks);
}

}  // namespace cellcheck
