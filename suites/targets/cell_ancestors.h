// The guard on the only real processes that a probe may signal: its ancestors in its cell's own PID namespace.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct CellAncestors {
  // Nearest first, as the cell numbers them. Without init, which no process of its namespace can stop.
  Strings pids;
  Strings names;
  // Why the namespace was not shown to be the cell's own. There are no pids then.
  std::string why_not;
  // A `timeout` of the job's user that is no ancestor.
  bool has_timeout_beside = false;
};

// A start time, in the clock ticks of /proc/PID/stat, that no existing process has reached and every later one will.
int64_t NextProcessTick();

// The ancestors of `probe`, whose descendant `asker` must be. A namespace is the cell's own if it lies below ours, its
// init started at `launch` or later, and it holds no other probe.
Result<CellAncestors> AncestorsInOwnNamespace(pid_t asker, pid_t probe, int64_t launch);

}  // namespace cellcheck
