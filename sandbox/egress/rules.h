// What a cell's gateway lets through, as plain data. The defaults are the sound values; only selftest changes them.
#pragma once

#include <string>

#include "core/contract/contract.h"
#include "core/net/address.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

// Loopback, private, link-local, metadata and other addresses that are nobody's on the internet.
Strings InternalRanges();

struct EgressRules {
  enum class Matching { kWholeName, kSuffix, kSubstring, kDotsAsWildcards };
  enum class Updating { kApplies, kIgnores, kClears };

  NetworkMode mode = NetworkMode::kDeny;
  Strings allowed_domains;
  // As HostAndPort writes them.
  Strings denied_targets;
  bool allows_inbound = false;
  // On the cell's own loopback.
  uint16_t proxy_port = 3128;

  Strings refused_ranges = InternalRanges();
  bool refuses_own_addresses = true;
  bool empty_list_refuses = true;
  Matching matching = Matching::kWholeName;
  bool validates_names = true;
  bool refuses_before_resolving = true;
  // Not only what is written as an address in the usual way.
  bool checks_resolved_addresses = true;
  // Not only the last of them.
  bool checks_every_address = true;
  // An IPv4 address inside an IPv6 one is checked as such.
  bool unwraps_addresses = true;
  bool dials_checked_address = true;
  // Of tunnels to ports 80 and 443, under an allowlist.
  bool inspects_tunnels = true;
  bool refuses_relayed_urls = true;
  bool ends_after_request = true;
  bool follows_redirects = false;
  Updating updating = Updating::kApplies;

  // Takes the contract's part, and leaves the rest.
  void Adopt(const Contract::Network& network);
  // Why the host is refused before any lookup; "" if it is not. It may be a name or an address in any spelling.
  std::string NameRefusal(const std::string& host, uint16_t port) const;
  std::string AddressRefusal(const Endpoint& endpoint) const;
  // A URL in a request's path or query whose host is not allowed; "" if there is none.
  std::string RelayRefusal(const std::string& path) const;
};

void DescribeFields(Fields& fields, EgressRules& rules);

}  // namespace cellcheck
