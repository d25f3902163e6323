// What `harden` tells the user beside its result: each edit with its reason, and what remains.
#pragma once

#include <string>

#include "cli/harden/search.h"

namespace cellcheck {

// Each is whole lines, fit for a terminal, or nothing.
std::string DescribeEdits(const HardenSearch& search, const HardenedDefinition& outcome);
std::string DescribeWhatRemains(const HardenSearch& search);
std::string DescribeLastRun(const HardenSearch& search);

}  // namespace cellcheck
