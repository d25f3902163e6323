// What a cell's gateway lets through, as plain data.
#pragma once

#include <string>

#include "core/contract/contract.h"
#include "core/net/address.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

// Loopback, private, link-local, metadata and other addresses that are nobody's on the internet.
Strings InternalRanges();

struct EgressRules {
  NetworkMode mode = NetworkMode::kDeny;
  Strings allowed_domains;
  std::vector<AllowedRange> allowed_ranges;
  // As HostAndPort writes them.
  Strings denied_targets;
  bool allows_inbound = false;
  // On the cell's own loopback.
  uint16_t proxy_port = 3128;
  Strings refused_ranges = InternalRanges();

  // Takes the contract's part, and leaves the rest.
  void Adopt(const Contract::Network& network);
  // Whether the host is an address, in any spelling, that network.allowed_cidrs grants at this port.
  bool GrantsAddress(const std::string& host, uint16_t port) const;
  // Why the host is refused before any lookup; "" if it is not. It may be a name or an address in any spelling.
  std::string NameRefusal(const std::string& host, uint16_t port) const;
  std::string AddressRefusal(const Endpoint& endpoint) const;
  // A URL in a request's path or query whose host is not allowed; "" if there is none.
  std::string RelayRefusal(const std::string& path) const;
};

void DescribeFields(Fields& fields, EgressRules& rules);

}  // namespace cellcheck
