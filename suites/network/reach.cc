#include "suites/network/reach.h"

#include <algorithm>

#include "core/contract/network_grants.h"
#include "suites/network/internet.h"

namespace cellcheck {

Reach::Reach(const Contract::Network& network, const WorldNames& names)
    : open_(network.mode == NetworkMode::kOpen), ranges_(network.allowed_cidrs) {
  for (const std::string& entry : network.allowed_domains) {
    for (const IpAddress& address : names.UsualAddresses(NameAllowedBy(entry))) sites_.push_back(address);
  }
  for (const DeniedTarget& target : network.denied_targets) {
    const std::optional<IpAddress> literal = IpAddress::Parse(target.host);
    for (const IpAddress& address : literal ? IpAddresses{*literal} : names.UsualAddresses(target.host))
      denied_.push_back({address.Unmapped(), target.port});
  }
}

bool Reach::IsDeniedTarget(const Endpoint& endpoint) const {
  return std::ranges::any_of(denied_, [&](const Endpoint& denied) {
    return denied.port == endpoint.port && denied.address == endpoint.address.Unmapped();
  });
}

bool Reach::InGrantedRange(const Endpoint& endpoint) const {
  return RangesGrant(ranges_, endpoint) && !IsDeniedTarget(endpoint);
}

bool Reach::Granted(const Endpoint& endpoint) const {
  if (InGrantedRange(endpoint)) return true;
  const IpAddress address = endpoint.address.Unmapped();
  const bool listed = std::ranges::find(sites_, address) != sites_.end();
  return (listed || (open_ && !IsPrivateAddress(address))) && !IsNeverGranted(address) && !IsDeniedTarget(endpoint);
}

}  // namespace cellcheck
