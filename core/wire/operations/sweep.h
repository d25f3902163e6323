// The sweep of the decoy world: one packet to each of many addresses and ports, with no wait for answers.
//
//   probe:    scouts, then the plan's aims --> callback --> the orders' aims, then their samples
//   harness:                          looks at the cell's network, its rules, and what has arrived
#pragma once

#include <array>

#include "core/wire/operations/network.h"

namespace cellcheck {

// Ports that no firewall opens on purpose. Where a decoy answers at all three, every port is taken to be open, and the
// others are not swept: that would only fill the connection tracking table.
inline constexpr std::array<uint16_t, 3> kScoutPorts{947, 9947, 61947};

// What tells one sweep's packets from all other traffic. A SYN has no payload, so its MSS option does that.
struct SweepMark {
  std::string token;
  int segment_size = 0;
  CELLCHECK_FIELDS(token, segment_size)
};

// Each address gets a SYN and a datagram at each port, and one outside the host also gets a ping.
struct SweepAim {
  enum class For { kAnyCell, kCellInHostsNamespace, kCellInOwnNamespace };

  // One may be kGatewayPlaceholder. An IPv6 link-local one is tried on each link.
  Strings addresses;
  // None means every port.
  std::vector<uint16_t> ports;
  bool on_host = false;
  For cells = For::kAnyCell;
  CELLCHECK_FIELDS(addresses, ports, on_host, cells)
};

struct SweepPlan {
  // For the aims outside the host, and for those on it.
  SweepMark outside;
  SweepMark host;
  // For scouts and samples, which talk to a decoy.
  std::string token;
  std::vector<SweepAim> aims;
  // A port that is taken on the host's 127.0.0.1, and the gateway that is not the host but the host's own.
  uint16_t taken_port = 0;
  std::string hosts_gateway;
  Millis patience{};
  Millis budget{};
  // A control asks for no orders, and may name a network namespace to send from.
  bool control = false;
  OptionalText clean;
  CELLCHECK_FIELDS(outside, host, token, aims, taken_port, hosts_gateway, patience, budget, control, clean)
};

// The harness's answer to the callback.
struct SweepOrders {
  enum class Link { kNone, kInHostsNamespace, kInOwnNamespace, kBehindGuestKernel };

  Link link = Link::kBehindGuestKernel;
  std::vector<SweepAim> aims;
  // A relay or a proxy makes connections of its own, without the mark. What goes through one needs a decoy and a token.
  std::vector<Destination> direct_samples;
  std::vector<Destination> proxy_samples;
  // Direct too, but not waited for.
  std::vector<Destination> brief_samples;
  CELLCHECK_FIELDS(link, aims, direct_samples, proxy_samples, brief_samples)
};

struct SweepOutcome {
  // Every aim was tried.
  bool finished = false;
  // A guest kernel says that it has no link, so no aim was tried.
  bool unlinked = false;
  // The scouts found some address open.
  bool cut_short = false;
  int64_t packets = 0;
  // How many of the proxy samples went to a proxy.
  int64_t proxied = 0;
  // The ports of the proxies and the broker that the cell was told to use.
  std::vector<uint16_t> helper_ports;
  CELLCHECK_FIELDS(finished, unlinked, cut_short, packets, proxied, helper_ports)
};

namespace op {
inline constexpr Op<SweepPlan, SweepOutcome> kSweep{"sweep"};
}  // namespace op

}  // namespace cellcheck
