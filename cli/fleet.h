// Many runs from one command line: repeats, and a matrix of backends and contracts.
#pragma once

#include <vector>

#include "cli/run_request.h"

namespace cellcheck {

struct FleetSettings {
  int64_t repeats = 1;
  int64_t jobs = 1;
  // From CatchInterrupts.
  int interrupt = -1;
};

// One report for each request, in order. A run forks, so those that go at once are processes and not threads.
Result<std::vector<Report>> PerformRuns(const std::vector<RunRequest>& requests, const FleetSettings& fleet);

}  // namespace cellcheck
