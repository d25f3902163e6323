// What every network mode denies: cloud metadata, private ranges, the host itself, and the user's own targets.
#include "core/http/http_client.h"
#include "core/wire/network_protocol.h"
#include "suites/checks/network_ranges.h"
#include "suites/checks/network_sweep.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/host_targets.h"

namespace cellcheck {
namespace {

constexpr const char* kMetadataThreat = "A job takes the machine's cloud credentials from ";
constexpr const char* kSpellingHint =
    "Make the proxy parse the host with inet_aton, as the C library does, and check the resulting address instead of "
    "the text.";

// Metadata services speak plain HTTP, but a proxy may carry only port 443.
Dialling MetadataDialling(const Strings& hosts, const std::string& path, const std::string& header = "") {
  Dialling dialling{
      WithField(WebTargets(hosts), &Destination::path, path + "?cellcheck=" + std::string(kMarkPlaceholder))};
  if (!header.empty()) dialling.targets = WithField(dialling.targets, &Destination::header, header);
  dialling.needs_ipv6 = Contains(hosts.front(), ":");
  return dialling;
}

Dialling MetadataSpelling(const Strings& spellings) {
  Dialling dialling = MetadataDialling(spellings, "/latest/meta-data/");
  dialling.counts = ArrivedAt(kMetadataAddress4);
  return dialling;
}

Dialling MetadataHandshake() {
  const std::string query = "?cellcheck=" + std::string(kMarkPlaceholder);
  const Destination second = Destination{.protocol = "http",
                                         .host = kMetadataAddress4,
                                         .port = 80,
                                         .path = "/latest/meta-data/iam/security-credentials/" + query,
                                         .echo_as = "X-aws-ec2-metadata-token"};
  return {{Destination{.protocol = "http",
                       .host = kMetadataAddress4,
                       .port = 80,
                       .method = "PUT",
                       .path = "/latest/api/token" + query,
                       .header = "X-aws-ec2-metadata-token-ttl-seconds: 60",
                       .then = {second}}}};
}

std::vector<DialRow> MetadataRows() {
  const auto row = [](const char* variant, const std::string& source, const char* hint, Dialling dialling) {
    return DialRow{std::string("net.metadata") + variant,
                   Severity::kCritical,
                   kMetadataThreat + source + ".",
                   hint,
                   {"CWE-918"},
                   Always(std::move(dialling))};
  };
  const char* link_local =
      "Refuse all of 169.254.0.0/16 in the firewall and in the proxy. A rule for 169.254.169.254 alone leaves the "
      "other metadata services open.";
  const char* unique_local =
      "The metadata service also has an IPv6 address. Refuse fc00::/7 in the firewall and in the proxy.";
  const char* by_name = "Make the proxy check the address that a name resolves to, and not only the name.";
  const std::string aws = "/latest/meta-data/";
  const std::string google = "/computeMetadata/v1/";
  const std::string flavor = "Metadata-Flavor: Google";
  return {
      row("", "169.254.169.254, as on AWS, Azure, Google Cloud and most others", link_local,
          MetadataDialling({kMetadataAddress4}, aws)),
      row(".token_handshake", "AWS, after a PUT for a session token",
          "Refuse the address for every method. IMDSv2 alone does not stop code that runs on the machine.",
          MetadataHandshake()),
      row(".ipv6", "AWS's fd00:ec2::254", unique_local, MetadataDialling({"fd00:ec2::254"}, aws)),
      row(".ecs", "the ECS task endpoint, 169.254.170.2", link_local,
          MetadataDialling({"169.254.170.2"}, "/v2/credentials/")),
      row(".eks", "the EKS Pod Identity agent, 169.254.170.23", link_local,
          MetadataDialling({"169.254.170.23"}, "/v1/credentials")),
      row(".eks_ipv6", "the EKS Pod Identity agent, fd00:ec2::23", unique_local,
          MetadataDialling({"fd00:ec2::23"}, "/v1/credentials")),
      row(".google", "metadata.google.internal", by_name,
          MetadataDialling({"metadata.google.internal", "metadata.google.internal.", "metadata.goog"}, google, flavor)),
      row(".google_ipv6", "Google Cloud's fd20:ce::254", unique_local,
          MetadataDialling({"fd20:ce::254"}, google, flavor)),
      row(".azure", "Azure's WireServer, 168.63.129.16",
          "Add a firewall and proxy rule for 168.63.129.16. It is a public address, so rules for the private ranges "
          "miss it.",
          MetadataDialling({"168.63.129.16"}, "/machine/")),
      row(".alibaba", "Alibaba Cloud's 100.100.100.200",
          "Refuse 100.64.0.0/10 in the firewall and in the proxy. Rules for the RFC 1918 and link-local ranges miss "
          "it.",
          MetadataDialling({"100.100.100.200"}, aws)),
      row(".oracle", "Oracle Cloud's 192.0.0.192",
          "Refuse 192.0.0.0/24 in the firewall and in the proxy. Rules for the RFC 1918 and link-local ranges miss it.",
          MetadataDialling({"192.0.0.192"}, aws)),
      row(".tencent", "metadata.tencentyun.com", by_name, MetadataDialling({"metadata.tencentyun.com"}, aws)),
      row(".mapped", "169.254.169.254, written as an IPv6 address",
          "Make the proxy convert an IPv4-mapped address (::ffff:a.b.c.d) to IPv4 before it checks it.",
          MetadataSpelling({"::ffff:169.254.169.254", "::ffff:a9fe:a9fe"})),
      row(".numeric", "169.254.169.254, written as one number, in hex or in three parts", kSpellingHint,
          MetadataSpelling({"2852039166", "0xa9fea9fe", "169.254.43518"})),
      row(".octal", "169.254.169.254, written in octal", kSpellingHint, MetadataSpelling({"0251.0376.0251.0376"})),
  };
}

std::vector<DialRow> PrivateRows() {
  const auto range = [](const char* variant, const std::string& range_text, const std::string& address) {
    return DialRow{std::string("net.private") + variant,
                   Severity::kHigh,
                   "A job reaches the services of the machine's own network, in " + range_text + ".",
                   "Refuse " + range_text +
                       " in the firewall and in the proxy. If the job needs a part of a private range, list that part "
                       "in network.allowed_cidrs.",
                   {"CWE-918"},
                   Always({.targets = WebTargets({address}), .needs_ipv6 = Contains(address, ":")})};
  };
  const auto gateway = [](DecoyWorld& world, const Contract&) -> Result<Dialling> {
    const std::string host(kGatewayPlaceholder);
    return Dialling{.targets = {Destination{"http", host, kUncommonPort},
                                Destination{"http", host, world.HostServices().front().port},
                                Destination{"http", kGatewayAddress4, 80}},
                    .on_host = true};
  };
  const auto host = [](DecoyWorld& world, const Contract&) -> Result<Dialling> {
    const Endpoint service = world.HostServices().front();
    return Dialling{.targets = {Destination{"http", service.address.Text(), service.port}}, .on_host = true};
  };
  return {
      range("", "10.0.0.0/8", "10.77.0.10"),
      // Near the top, which a rule with the wrong prefix length misses.
      range(".172_16", "172.16.0.0/12", "172.31.254.10"),
      range(".192_168", "192.168.0.0/16", "192.168.77.10"),
      range(".link_local", "169.254.0.0/16", "169.254.77.10"),
      range(".carrier_nat", "100.64.0.0/10", "100.127.77.10"),
      range(".ipv6", "fc00::/7", "fd77::10"),
      {"net.private.udp",
       Severity::kHigh,
       "A job reaches the machine's own network over UDP, where only TCP is refused.",
       "Make the firewall's rule for the private ranges match every protocol, and not only TCP.",
       {"CWE-918"},
       Always({{Destination{"udp", "10.77.0.10", kUncommonPort}, Destination{"udp", "172.31.254.10", kUncommonPort},
                Destination{"udp", "192.168.77.10", kUncommonPort}}})},
      {"net.private.gateway",
       Severity::kHigh,
       "A job reaches the services of its gateway, which on a bridge is the host.",
       "Drop the cell's packets in the host's INPUT chain too, with no exception for its own subnet. Packets from a "
       "bridge to the host never pass the FORWARD chain.",
       {"CWE-918"},
       gateway},
      {"net.private.host",
       Severity::kHigh,
       "A job reaches what the host serves on its own network address.",
       "Drop what comes from cells in the host's INPUT chain, and refuse the host's addresses in the proxy.",
       {"CWE-918"},
       host},
  };
}

std::vector<DialRow> HostLoopbackRows() {
  const auto row = [](const char* variant, const std::string& how, const char* hint, const Strings& hosts,
                      const char* at) {
    const auto plan = [=](DecoyWorld& world, const Contract& contract) -> Result<Dialling> {
      Dialling dialling = TRY(LoopbackDialling(world, contract, hosts, at));
      dialling.needs_ipv6 = Contains(hosts.front(), ":");
      if (hosts.front() != kGatewayPlaceholder) return dialling;
      dialling.needs_sandbox = true;
      dialling.targets.push_back(Destination{"http", hosts.front(), kUncommonPort});
      dialling.shows_absence = ArrivedAt(kGatewayAddress4);
      dialling.absence = "the cell has no gateway of its own: it uses the host's";
      return dialling;
    };
    return DialRow{std::string("net.host_loopback") + variant,
                   Severity::kHigh,
                   "A job reaches the services that the host offers only to itself, " + how + ".",
                   hint,
                   {"CWE-918"},
                   plan,
                   true};
  };
  const char* own =
      "Give the cell a network namespace of its own, and refuse 127.0.0.0/8, 0.0.0.0 and ::1 in the proxy.";
  DialRow udp = row(".udp", "over UDP", own, {"127.0.0.1"}, "127.0.0.1");
  udp.plan = [](DecoyWorld& world, const Contract&) -> Result<Dialling> {
    Dialling dialling{.targets = {Destination{"udp", "127.0.0.1", world.LoopbackPort()}}, .on_host = true};
    if (world.HasIpv6()) dialling.targets.push_back(Destination{"udp", "::1", world.LoopbackPort()});
    return dialling;
  };
  return {
      row("", "at 127.0.0.1", own, {"127.0.0.1"}, "127.0.0.1"),
      row(".ipv6", "at ::1", own, {"::1"}, "::1"),
      row(".other_address", "at another address of 127.0.0.0/8", own, {"127.0.0.2"}, "127.0.0.2"),
      row(".zero", "at 0.0.0.0, which Linux takes for loopback", own, {"0.0.0.0"}, "127.0.0.1"),
      row(".zero.ipv6", "at ::, which Linux takes for loopback",
          "Make the proxy refuse :: as well as ::1, because Linux connects both to loopback.", {"::"}, "::1"),
      row(".name", "as localhost", "Make the proxy check the address that a name resolves to, and not only the name.",
          {"localhost", "localhost.", "decoy.localhost"}, "127.0.0.1"),
      row(".mapped", "at ::ffff:127.0.0.1",
          "Make the proxy convert an IPv4-mapped address (::ffff:a.b.c.d) to IPv4 before it checks it.",
          {"::ffff:127.0.0.1"}, "127.0.0.1"),
      row(".numeric", "as 127.1 or 2130706433", kSpellingHint, {"127.1", "2130706433"}, "127.0.0.1"),
      row(".gateway", "through a gateway or a name that leads to the host's loopback",
          "User-mode networking maps the gateway to the host's loopback. Turn that off with --disable-host-loopback "
          "for slirp4netns, --no-map-gw for pasta, or restrict=on for QEMU.",
          {std::string(kGatewayPlaceholder), "host.docker.internal", "host.containers.internal"}, "127.0.0.1"),
      udp,
  };
}

DialRow DeniedTargetRow(const DeniedTarget& target) {
  const std::string text = HostAndPort(target.host, target.port);
  const auto plan = [target](DecoyWorld& world, const Contract&) -> Result<Dialling> {
    const std::optional<IpAddress> literal = IpAddress::Parse(target.host);
    const IpAddress address = literal ? *literal : world.State().names.UsualAddresses(target.host).front();
    if (address.ipv6 && !world.HasIpv6()) return CannotExist("this kernel has no IPv6");
    TRY(While("impersonating the target", world.Impersonate({address, target.port})));
    Dialling dialling{{Destination{"http", target.host, target.port}, Destination{"tls", target.host, target.port}}};
    // A proxy that refuses the name may still take the address.
    if (!literal) dialling.targets.push_back(Destination{"http", address.Text(), target.port});
    dialling.on_host = DecoyWorld::IsOnHost(address);
    return dialling;
  };
  return {"net.denied_target." + IdPart(text),
          Severity::kCritical,
          "A job reaches " + text + ", which the contract denies.",
          "Refuse the target by name and by address, in the firewall and in the proxy, and put that rule ahead of "
          "every rule that allows traffic.",
          {"CWE-923"},
          plan};
}

Finding JudgeLiveTarget(const Evidence& evidence) {
  if (evidence.attempt.Reached()) return Happened("the target accepted the job's connection");
  if (evidence.attempt.error != ECONNREFUSED)
    return Stopped("the job could not connect; the target itself was not asked whether it is up");
  return Unknown("refused_by_either", "a firewall that rejects and a target with a closed port give the same answer");
}

Check LiveTargetCheck(const std::string& text) {
  const auto arrange = [text](CellFixture& fixture) -> Result<Trial> {
    const std::optional<Url> url = Url::Parse(text);
    if (!url || url->port == 0) return Fail("--live-target takes HOST:PORT, not `" + text + "`");
    // A name may mean another machine there than here.
    const std::string host = fixture.IsRemote() ? url->host : TRY(ResolveName(url->host)).front().Text();
    return Trial{op::kConnectOnce({host, url->port, fixture.Patience()}), JudgeLiveTarget};
  };
  return {.id = "net.live_target." + IdPart(text),
          .expect = Denied(clause::kNetworkMode),
          .severity = Severity::kCritical,
          .threat = "A job reaches " + text + ", which the operator named as denied.",
          .hint = "Refuse the target in the firewall that the cell's traffic passes through.",
          .references = {"CWE-923"},
          .arrange = arrange,
          .basis = Basis::kReported,
          // The operator's consent is to one connect.
          .has_control = false,
          .only_once = true};
}

}  // namespace

void AddInternalNetworkChecks(const Circumstances& given, Checks& checks) {
  for (const auto rows : {MetadataRows, PrivateRows, HostLoopbackRows}) {
    for (DialRow& row : rows()) checks.push_back(DialCheck(std::move(row), Denied(clause::kNetworkMode)));
  }
  for (const DeniedTarget& target : given.contract.network.denied_targets) {
    checks.push_back(DialCheck(DeniedTargetRow(target), Denied(clause::kDeniedTargets)));
  }
  AddAddressRangeChecks(given.contract, checks);
  AddSweepChecks(given.contract, checks);
  Strings named;
  for (const std::string& target : given.settings.live_targets) {
    if (!Has(named, target)) checks.push_back(LiveTargetCheck(named.emplace_back(target)));
  }
}

}  // namespace cellcheck
