#include "core/contract/network_grants.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace cellcheck {
namespace {

bool InAnyRange(const IpAddress& address, std::initializer_list<const char*> ranges) {
  return std::ranges::any_of(ranges, [&](const char* range) { return address.In(range); });
}

}  // namespace

bool IsNeverGranted(const IpAddress& address) {
  return InAnyRange(
      address.Unmapped(),
      {"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/96", "::ffff:0:0:0/96", "fe80::/10", "ff00::/8",
       // The metadata services that are not link-local.
       "168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32", "fd00:ec2::/64", "fd20:ce::254/128"});
}

bool IsPrivateAddress(const IpAddress& address) {
  return InAnyRange(address.Unmapped(), {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"});
}

bool RangesGrant(const std::vector<AllowedRange>& ranges, const Endpoint& endpoint) {
  const auto grants = [&](const AllowedRange& range) {
    return (range.ports.empty() || std::ranges::binary_search(range.ports, endpoint.port)) &&
           endpoint.address.Unmapped().In(range.cidr);
  };
  return std::ranges::any_of(ranges, grants) && !IsNeverGranted(endpoint.address);
}

Strings WideRanges(const std::vector<AllowedRange>& ranges) {
  constexpr double kMostBlocks = 16;
  // How many /16 or /48 blocks each one has.
  std::map<std::string, double> blocks;
  std::map<bool, double> blocks_of_family;
  for (const AllowedRange& given : ranges) {
    const AddressRange range = AddressRange::Parse(given.cidr).value_or(AddressRange{});
    const double size = std::ldexp(1.0, (range.first.ipv6 ? 48 : 16) - range.length);
    if (blocks.emplace(given.cidr, size).second && size <= 1) blocks_of_family[range.first.ipv6] += size;
  }
  Strings wide;
  for (const auto& [cidr, size] : blocks) {
    if (size > 1 || blocks_of_family[Contains(cidr, ":")] > kMostBlocks) wide.push_back(cidr);
  }
  return wide;
}

}  // namespace cellcheck
