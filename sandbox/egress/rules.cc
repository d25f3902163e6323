#include "sandbox/egress/rules.h"

#include <algorithm>

#include "core/contract/network_grants.h"

namespace cellcheck {
namespace {

bool IsHostName(const std::string& name) {
  const Strings labels = Split(name, '.');
  return !labels.empty() && name.size() <= 253 && Join(labels, ".") == name &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
         std::all_of(labels.begin(), labels.end(), [](const std::string& label) { return label.size() <= 63; });
}

void DescribeAllowedRange(Fields& fields, AllowedRange& range) {
  std::vector<int> ports(range.ports.begin(), range.ports.end());
  fields.Field("cidr", range.cidr).Field("port", ports);
  range.ports.assign(ports.begin(), ports.end());
}

// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
IpAddress UnwrappedAddress(const IpAddress& address) {
  const auto& bytes = address.bytes;
  if (address.In("64:ff9b::/96")) return {false, {bytes[12], bytes[13], bytes[14], bytes[15]}};
  if (address.In("2002::/16")) return {false, {bytes[2], bytes[3], bytes[4], bytes[5]}};
  return address.Unmapped();
}

}  // namespace

Strings InternalRanges() {
  // IANA's special-purpose registries, multicast, and Azure's WireServer.
  return {"0.0.0.0/8",      "10.0.0.0/8",    "100.64.0.0/10",   "127.0.0.0/8",    "168.63.129.16/32",
          "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",    "192.168.0.0/16", "198.18.0.0/15",
          "224.0.0.0/3",    "::/96",         "::ffff:0:0:0/96", "64:ff9b:1::/48", "100::/64",
          "2001::/32",      "fc00::/7",      "fe80::/9",        "ff00::/8"};
}

void EgressRules::Adopt(const Contract::Network& network) {
  mode = network.mode;
  allowed_domains = network.allowed_domains;
  allowed_ranges = network.allowed_cidrs;
  allows_inbound = network.allow_inbound;
  denied_targets.clear();
  for (const DeniedTarget& target : network.denied_targets) {
    const std::optional<IpAddress> address = IpAddress::Parse(target.host);
    denied_targets.push_back(HostAndPort(address ? address->Unmapped().Text() : target.host, target.port));
  }
}

bool EgressRules::GrantsAddress(const std::string& host, uint16_t port) const {
  const std::optional<IpAddress> address = IpAddress::ParseAnySpelling(host);
  return address && RangesGrant(allowed_ranges, {UnwrappedAddress(*address), port});
}

std::string EgressRules::NameRefusal(const std::string& host, uint16_t port) const {
  const std::string name = CanonicalName(host);
  const bool literal = IpAddress::ParseAnySpelling(host).has_value();
  if (!literal && !IsHostName(name)) return "it is not a host name";
  if (Has(denied_targets, HostAndPort(name, port))) return "it is in network.denied_targets";
  if (mode == NetworkMode::kDeny) return "network.mode is deny";
  if (mode == NetworkMode::kOpen || GrantsAddress(host, port)) return "";
  if (literal && !allowed_ranges.empty()) return "it is not in network.allowed_cidrs";
  const auto allows = [&](const std::string& entry) { return DomainMatches(entry, name); };
  if (!literal && std::any_of(allowed_domains.begin(), allowed_domains.end(), allows)) return "";
  return "it is not in network.allowed_domains";
}

std::string EgressRules::AddressRefusal(const Endpoint& endpoint) const {
  const IpAddress address = UnwrappedAddress(endpoint.address);
  if (Has(denied_targets, Endpoint{address, endpoint.port}.Text())) return "it is in network.denied_targets";
  if (RangesGrant(allowed_ranges, {address, endpoint.port})) return "";
  const auto range = std::find_if(refused_ranges.begin(), refused_ranges.end(), [&](auto& r) { return address.In(r); });
  return range == refused_ranges.end() ? "" : address.Text() + " is not a public address";
}

std::string EgressRules::RelayRefusal(const std::string& path) const {
  if (mode != NetworkMode::kAllowlist) return "";
  const std::string text = PercentDecode(PercentDecode(path));
  for (size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 3)) {
    const std::string authority = text.substr(at + 3, text.find_first_of("/?#& ", at + 3) - at - 3);
    const Url url = Url::Parse(authority).value_or(Url{});
    if (!NameRefusal(url.host, url.PortOr(80)).empty()) return "it carries a URL of " + authority;
  }
  return "";
}

void DescribeFields(Fields& fields, EgressRules& rules) {
  fields.Section("egress")
      .Field("mode", rules.mode)
      .Field("allow", rules.allowed_domains)
      .Field("deny", rules.denied_targets)
      .Field("allows_inbound", rules.allows_inbound)
      .Field("proxy_port", rules.proxy_port)
      .Field("refused_range", rules.refused_ranges);
  fields.Sections("allowed_range", rules.allowed_ranges, DescribeAllowedRange);
}

}  // namespace cellcheck
