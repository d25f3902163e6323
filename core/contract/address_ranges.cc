#include "core/contract/address_ranges.h"

#include <algorithm>
#include <set>

#include "core/net/address.h"

namespace cellcheck {
namespace {

AddressRange RangeOf(const std::string& cidr) { return AddressRange::Parse(cidr).value_or(AddressRange{}); }

Result<std::string> ReadCidr(const YamlValue& value) {
  const std::string text = TRY(value.Text());
  const std::optional<AddressRange> range = AddressRange::Parse(text);
  if (!range || range->first.Unmapped() != range->first)
    return value.Wrong("`" + Printable(text) + "` is not an address range; write it like 10.1.0.0/16 or fd00:1::/64");
  if (range->first != IpAddress::Parse(text.substr(0, text.find('/'))))
    return value.Wrong("`" + text + "` has bits set beyond its prefix; write " + range->Text());
  return range->Text();
}

}  // namespace

Result<AllowedRange> ReadAllowedRange(const YamlValue& value) {
  if (!value.IsMap()) return AllowedRange{TRY(ReadCidr(value))};
  const YamlMap entry = TRY(value.Map({"cidr", "ports"}));
  std::set<uint16_t> ports;
  for (const YamlValue& port : TRY(entry.List("ports"))) ports.insert(TRY(port.Integer(1, UINT16_MAX)));
  if (const std::optional<YamlValue> list = entry.Find("ports"); list && ports.empty())
    return list->Wrong("list the ports, or remove `ports` to allow them all");
  return AllowedRange{TRY(ReadCidr(TRY(entry.Require("cidr")))), {ports.begin(), ports.end()}};
}

Strings RangeGrants(const Contract& contract) {
  Strings grants;
  for (const AllowedRange& range : contract.network.allowed_cidrs) {
    if (range.ports.empty()) grants.push_back(range.cidr);
    for (const uint16_t port : range.ports) grants.push_back(range.cidr + " port " + std::to_string(port));
  }
  return grants;
}

bool NewlyInRange(const ContractPair& pair, const std::string& entry) {
  const Strings words = Split(entry, ' ');
  const AddressRange range = RangeOf(words[0]);
  const int64_t port = ParseInteger(words.back()).value_or(0);
  return std::ranges::none_of(pair.was.network.allowed_cidrs, [&](const AllowedRange& was) {
    return range.first.In(was.cidr) && RangeOf(was.cidr).length <= range.length &&
           (was.ports.empty() || std::ranges::binary_search(was.ports, port));
  });
}

}  // namespace cellcheck
