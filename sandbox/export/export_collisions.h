// Holds the planned changes against the host as it is now. It changes nothing there.
#pragma once

#include "core/os/text.h"
#include "sandbox/export/host_changes.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

// Each says where and why.
struct Collisions {
  // The host changed, during the job, what the job changed too.
  Strings conflicts;
  // Something that the job never saw has been in the way all along.
  Strings obstacles;
};

// `seen` is the host before the job. Fills in `old`, and drops the changes that are already so.
Result<Collisions> FindCollisions(const TreeSnapshot& seen, HostChanges& changes);

}  // namespace cellcheck
