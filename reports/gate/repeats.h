// Several runs of the same checks as one report, for races: one leak in N is a leak.
#pragma once

#include <vector>

#include "core/model/report.h"
#include "reports/views/summary.h"

namespace cellcheck {

// Keeps the worst result of each check, in memory that does not grow with the number of runs.
class RepeatedRuns {
 public:
  // Every run must list the same checks in the same order.
  void Add(Report run);
  Report Finish();

 private:
  Report worst_;
  std::vector<Tally> tallies_;
  int64_t runs_ = 0;
};

}  // namespace cellcheck
