// Several reports made into one: the shards of a run, the runs of a matrix, or repeats.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"
#include "reports/views/summary.h"

namespace cellcheck {

struct NamedRun {
  std::string file;
  Report report;
};

// One report for each backend and contract. A shard that is missing, repeated or from another run is an error.
Result<std::vector<Report>> MergeShards(std::vector<NamedRun> parts);

// The items stay sorted and distinct.
void AddItemsOf(const CheckResult& other, CheckResult& check);

// Several runs of the same checks as one report, for races: one leak in N is a leak.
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
