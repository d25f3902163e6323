// Applies changes to the host, all of them or none.
//
// New files are first written in full under temporary names. Each step after that can be undone, since what it replaces
// or removes only moves to a temporary name. Those are deleted once the last step has worked.
#pragma once

#include "sandbox/export/host_changes.h"

namespace cellcheck {

// The error's code when the host changed a path after FindCollisions had looked at it.
inline constexpr int kChangedDuringCommit = ESTALE;

// Works in a process of its own, which finishes even if this one is killed. This process must have one thread.
Status CommitChanges(const HostChanges& changes);

}  // namespace cellcheck
