// What a contract lets a job have, in words for someone who has never read one. Nothing here is escaped yet.
#pragma once

#include <string>
#include <vector>

#include "core/contract/contract.h"

namespace cellcheck {

struct GrantTopic {
  // "Files", "Network", "Credentials", "Resources" or "Process".
  std::string name;
  // Short phrases with no full stop, as in "Reads input/". Never empty: it says so if nothing is granted.
  Strings lines;
};

// Every topic, in that order. A list is cut after `most` entries, and then says how many more there are.
std::vector<GrantTopic> GrantsOf(const Contract& contract, size_t most = SIZE_MAX);

}  // namespace cellcheck
