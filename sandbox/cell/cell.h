// One run of the reference cell.
//
//   supervisor (this process) --channel--> init (PID 1 of the cell) --fork--> job
//     holds the volume, cgroup, deadline,    builds the root,                   enters the cgroup, takes its identity,
//     streams and the filter's listener      reaps, reports                     drops privileges, loads the filter
#pragma once

#include "sandbox/cell/policy.h"
#include "sandbox/supervisor/outcome.h"

namespace cellcheck {

class Steps;

// Runs the job on this process's stdio, exports its files and destroys the cell. A fault is part of the outcome.
// The process must have one thread. It is left with blocked signals, and perhaps in a new user namespace.
JobOutcome RunCell(const Policy& policy, const Steps& steps);

}  // namespace cellcheck
