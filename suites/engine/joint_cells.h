// Checks that could each have a cell, and that first try one together, since starting a sandbox is slow.
#pragma once

#include <vector>

#include "suites/engine/planner.h"

namespace cellcheck {

// Takes them out of `checks`. Each batch has at least two, in the order of their attempts.
std::vector<Batch> TakeJointCells(std::vector<const Check*>& checks);

struct JointResult {
  const Check* check;
  Verdict verdict;
  std::string reason;
  // See TrialOutcome.
  bool as_if_alone = false;
};

// The checks of one joint cell that must run again alone, because another's attempt may have caused their result.
// `orderly`: the probe ran to its end, and put nothing off.
std::vector<const Check*> DisturbedChecks(const std::vector<JointResult>& results, bool orderly);

}  // namespace cellcheck
