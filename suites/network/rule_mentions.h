// The addresses and ports that firewall rules name. They only aim a sweep, so a word that is misread costs a few
// packets and never decides a verdict. That is why one reader does for every tool's format.
#pragma once

#include <set>
#include <string_view>

#include "core/net/address.h"

namespace cellcheck {

struct Mentions {
  // A range gives its first and last host.
  std::set<IpAddress> addresses;
  // A range gives its ends and its middle.
  std::set<uint16_t> ports;

  auto operator<=>(const Mentions&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

// One for each line that has any, and each only once.
std::set<Mentions> MentionsInRules(std::string_view text);

}  // namespace cellcheck
