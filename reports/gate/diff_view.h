#pragma once

#include <string>
#include <vector>

#include "reports/gate/baseline.h"

namespace cellcheck {

// What `cellcheck diff` prints: changes of provenance, of the contract and of each check, then one closing line.
std::string ComparisonsToText(const std::vector<RunComparison>& comparisons);

}  // namespace cellcheck
