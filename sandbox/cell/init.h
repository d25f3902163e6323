// The cell's first process. It builds the root, starts the job, reaps orphans and reports the job's end.
// It stays outside the job's cgroup, so no limit can take it down, and it ends when the supervisor does.
#pragma once

#include <array>
#include <optional>

#include "core/os/process.h"
#include "sandbox/cell/limits.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

class Steps;

// On the channel, in order:
//   supervisor -> init   network               with the cell's network namespace
//   init -> supervisor   ready                 the root is built
//   supervisor -> job    filter program=BPF
//   job -> supervisor    started               with the filter's listener
//   init -> supervisor   ended status=N ...
// Either may send `fault message=TEXT` instead.
struct InitOrders {
  const Policy& policy;
  const Steps& steps;
  const CellLimits& limits;
  int volume;
  int channel;
  // The supervisor's end, for init to close.
  int other_end;
  std::array<int, 3> stdio;
  // NAME=value, which nothing inherited replaces.
  Strings variables;
};

int RunCellInit(const InitOrders& orders);
// For init: kills and reaps every other process. `status` is the job's wait status, once it has one.
void KillCellProcesses(pid_t job, std::optional<int>& status);

// For the supervisor: the order to destroy the cell and report, and the end of init itself.
void StopCell(const Child& init, const JobOutcome& outcome);
void KillInit(Child& init);

}  // namespace cellcheck
