// The cell's first process. It builds the root, starts the job, reaps orphans and reports the job's end.
// It stays outside the job's cgroup, so no limit can take it down, and it ends when the supervisor does.
#pragma once

#include <array>
#include <vector>

#include "sandbox/cell/limits.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

// On the channel, in order:
//   supervisor -> init   network               with the cell's network namespace
//   init -> supervisor   ready                 the root is built
//   supervisor -> job    filter program=BPF
//   job -> supervisor    started               with the filter's listener
//   init -> supervisor   ended status=N ...
// Either may send `fault message=TEXT` instead.
struct InitOrders {
  const Policy& policy;
  const CellLimits& limits;
  int volume;
  int channel;
  // The supervisor's end, for init to close.
  int other_end;
  std::array<int, 3> stdio;
  std::vector<int> passed_descriptors;
  // NAME=value, which nothing inherited replaces.
  Strings variables;
};

int RunCellInit(const InitOrders& orders);

}  // namespace cellcheck
