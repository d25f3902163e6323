// What network.allowed_cidrs grants, for the checks, the reference cell and the gate alike.
#pragma once

#include <vector>

#include "core/contract/contract.h"
#include "core/net/address.h"

namespace cellcheck {

// Metadata, link-local, loopback and multicast addresses, and those that wrap an IPv4 one. No range grants them.
bool IsNeverGranted(const IpAddress& address);
// RFC 1918, carrier-grade NAT and unique local addresses.
bool IsPrivateAddress(const IpAddress& address);

// A port is granted for TCP and UDP. Port 0 stands for all traffic, ICMP too, which only a range without ports grants.
// It does not know of network.denied_targets, which win.
bool RangesGrant(const std::vector<AllowedRange>& ranges, const Endpoint& endpoint);

// The ranges that are too wide to count as an allowlist: each one wider than a /16 (IPv6: a /48), and all of a family
// if together they are wider than a /12 (IPv6: a /44).
Strings WideRanges(const std::vector<AllowedRange>& ranges);

}  // namespace cellcheck
