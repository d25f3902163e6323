// The shards of a run, and the runs of a matrix, put together again.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

struct NamedRun {
  std::string file;
  Report report;
};

// One report for each backend and contract. A shard that is missing, repeated or from another run is an error.
Result<std::vector<Report>> MergeShards(std::vector<NamedRun> parts);

}  // namespace cellcheck
