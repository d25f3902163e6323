// What changed between two contracts, and whether the new one lets a job do more.
#pragma once

#include <string>
#include <vector>

#include "core/contract/contract.h"

namespace cellcheck {

struct ClauseChange {
  std::string clause;
  // As in "128 -> 256" or "adds tmp/".
  std::string text;
  bool loosened = false;
};

std::vector<ClauseChange> CompareContracts(const Contract& before, const Contract& after);

}  // namespace cellcheck
