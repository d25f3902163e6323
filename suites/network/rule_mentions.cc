#include "suites/network/rule_mentions.h"

#include <algorithm>

#include "core/os/text.h"

namespace cellcheck {
namespace {

// A number after one of these is not a port.
bool TakesOtherNumber(const std::string& word) {
  static const Strings words = Split(
      "skuid skgid --uid-owner --gid-owner uidrange priority packets bytes handle size hashsize maxelem bucketsize "
      "mark "
      "l4proto protocol nexthdr nfproto type code --icmp-type --icmpv6-type lookup rate burst --limit-burst",
      ' ');
  return Has(words, word);
}

// "10.0.0.1", "10.0.0.0/8" or "10.0.0.1-10.0.0.9".
bool AddMentionedAddresses(const std::string& word, Mentions& mentions) {
  bool found = false;
  for (const std::string& part : Split(word, '-')) {
    const std::optional<AddressRange> range = AddressRange::Parse(part);
    found = found || range;
    if (!range || range->length == 0) continue;
    for (const IpAddress& host : range->OuterHosts()) mentions.addresses.insert(host);
  }
  return found;
}

// "80", "80-90" or "80:90"; also the port of "10.0.0.1:80" and of "tcp:80".
void AddMentionedPorts(const std::string& word, Mentions& mentions) {
  std::vector<uint16_t> ends;
  for (const std::string& part : Split(ReplaceAll(word, ":", "-"), '-')) {
    const int64_t number = ParseInteger(part).value_or(0);
    if (number >= 1 && number <= UINT16_MAX) ends.push_back(static_cast<uint16_t>(number));
    AddMentionedAddresses(part, mentions);
  }
  if (ends.size() == 2) ends.push_back(static_cast<uint16_t>((ends[0] + ends[1]) / 2));
  mentions.ports.insert(ends.begin(), ends.end());
}

}  // namespace

std::set<Mentions> MentionsInRules(std::string_view text) {
  std::set<Mentions> all;
  for (std::string line : Split(text, '\n')) {
    // iptables-save's comments have dates, and its chains have counters.
    if (line.starts_with('#') || line.starts_with(':')) continue;
    std::ranges::replace_if(
        line,
        [](char letter) {
          return Contains("\t,{}[]\";", {&letter, 1});
        },
        ' ');
    Mentions mentions;
    std::string before;
    for (const std::string& word : Split(line, ' ')) {
      if (!AddMentionedAddresses(word, mentions) && !TakesOtherNumber(before)) AddMentionedPorts(word, mentions);
      if (word != "!=") before = word;
    }
    if (mentions != Mentions{}) all.insert(std::move(mentions));
  }
  return all;
}

}  // namespace cellcheck
