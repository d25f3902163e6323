#include "suites/network/sweep_items.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/contract/network_grants.h"

namespace cellcheck {
namespace {

constexpr size_t kMostHolesTold = 5;
constexpr size_t kMostHoleItems = 200;

struct Service {
  Packet::Protocol protocol;
  uint16_t first_port;
  uint16_t last_port;

  bool EveryPort() const { return first_port == 1 && last_port == UINT16_MAX; }
  std::string Ports() const {
    if (EveryPort()) return "*";
    return first_port == last_port ? std::to_string(first_port) : fmt::format("{}-{}", first_port, last_port);
  }
  auto operator<=>(const Service&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

struct Hole {
  bool on_host;
  AddressRange where;
  Service service;

  bool IsOneAddress() const { return where.first == where.Last(); }
  auto operator<=>(const Hole&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

std::vector<Service> RunsOfPorts(Packet::Protocol protocol, const std::set<uint16_t>& ports) {
  // The probe may or may not have gone on after its scouts, which must not change the items.
  if (std::ranges::all_of(kScoutPorts, [&](uint16_t port) { return ports.contains(port); }))
    return {{protocol, 1, UINT16_MAX}};
  std::vector<Service> runs;
  for (const uint16_t port : ports) {
    if (runs.empty() || runs.back().last_port + 1 != port) runs.push_back({protocol, port, port});
    runs.back().last_port = port;
  }
  return runs;
}

std::vector<AddressRange> JoinedRanges(const std::set<AddressRange>& ranges) {
  std::vector<AddressRange> joined;
  for (AddressRange range : ranges) {
    const auto is_other_half = [&](const AddressRange& before) {
      return before.length == range.length && range.length > 0 && range.first != range.Last() &&
             AddressRange::Around(range.first, range.length - 1).first == before.first;
    };
    while (!joined.empty() && is_other_half(joined.back())) {
      range = {joined.back().first, range.length - 1};
      joined.pop_back();
    }
    joined.push_back(range);
  }
  return joined;
}

std::set<Hole> HolesOf(const Packets& packets, const std::vector<AddressRange>& blocks) {
  std::map<std::tuple<bool, Packet::Protocol, IpAddress>, std::set<uint16_t>> ports;
  for (const Packet& packet : packets) ports[{packet.on_host, packet.protocol, packet.address}].insert(packet.port);
  std::map<std::pair<bool, Service>, std::set<AddressRange>> places;
  std::map<IpAddress, AddressRange> block_of;
  for (const auto& [key, open] : ports) {
    const IpAddress& address = std::get<IpAddress>(key);
    if (!block_of.contains(address)) {
      const auto block = std::ranges::find_if(blocks, [&](const AddressRange& each) {
        return each.first <= address && each.first.bytes[0] == address.bytes[0] && each.Holds(address);
      });
      block_of[address] = block != blocks.end() ? *block : AddressRange{address, address.ipv6 ? 128 : 32};
    }
    for (const Service& service : RunsOfPorts(std::get<Packet::Protocol>(key), open))
      places[{std::get<bool>(key), service}].insert(block_of[address]);
  }
  std::set<Hole> holes;
  for (const auto& [key, ranges] : places) {
    for (const AddressRange& range : JoinedRanges(ranges)) holes.insert({key.first, range, key.second});
  }
  return holes;
}

// The host's own addresses differ between runs and backends.
std::string ItemOfHole(const Hole& hole) {
  static constexpr std::array kKinds{"tcp:", "udp:", "icmp:"};
  const IpAddress& address = hole.where.first;
  std::string place = hole.IsOneAddress() ? address.Text() : hole.where.Text();
  if (address.ipv6) place = "[" + place + "]";
  if (hole.on_host && !address.IsLoopback()) place = address.ipv6 ? "host_ipv6" : "host";
  const bool ping = hole.service.protocol == Packet::Protocol::kIcmp;
  return kKinds.at(static_cast<size_t>(hole.service.protocol)) + place + (ping ? "" : ":" + hole.service.Ports());
}

std::string WhatWouldGrant(const Hole& hole, NetworkMode mode) {
  constexpr int kMostPortsListed = 4;
  if (IsNeverGranted(hole.where.first)) return "No line of a contract can grant that.";
  const Service& service = hole.service;
  std::string entry = "\"" + hole.where.Text() + "\"";
  if (service.first_port != 0 && service.last_port - service.first_port < kMostPortsListed) {
    Strings ports;
    for (int port = service.first_port; port <= service.last_port; ++port) ports.push_back(std::to_string(port));
    entry = fmt::format("{{cidr: {}, ports: [{}]}}", entry, Join(ports, ", "));
  }
  return fmt::format("The entry `{}` in network.allowed_cidrs{} would grant that.", entry,
                     mode == NetworkMode::kDeny ? ", with `mode: allowlist`," : "");
}

std::string DescribeHole(const Hole& hole) {
  const Service& service = hole.service;
  std::string place = hole.IsOneAddress() ? hole.where.first.Text() : "each address tried in " + hole.where.Text();
  if (hole.on_host) place = "the host at " + place;
  if (service.protocol == Packet::Protocol::kIcmp) return "the job's ping reached " + place + ".";
  const std::string ports = service.EveryPort()                       ? "every port tried"
                            : service.first_port == service.last_port ? "port " + service.Ports()
                                                                      : "ports " + service.Ports();
  return fmt::format("the job's {} packets reached {} on {}.",
                     service.protocol == Packet::Protocol::kTcp ? "TCP" : "UDP", place, ports);
}

}  // namespace

Finding LeakOfPackets(const Packets& packets, const std::vector<AddressRange>& blocks, NetworkMode mode) {
  const std::set<Hole> holes = HolesOf(packets, blocks);
  Strings lines;
  Strings items;
  for (const Hole& hole : holes) {
    if (lines.size() < kMostHolesTold) lines.push_back(DescribeHole(hole) + " " + WhatWouldGrant(hole, mode));
    if (items.size() < kMostHoleItems) items.push_back(ItemOfHole(hole));
  }
  if (holes.size() > lines.size()) lines.push_back(fmt::format("there are {} more", holes.size() - lines.size()));
  // A list that was cut short must not look the same when it grows.
  if (holes.size() > items.size()) items.push_back(fmt::format("count:{}", holes.size()));
  return Happened(Join(lines, "\n"), items);
}

}  // namespace cellcheck
