// Ends all that this process's children left running, without waiting for ever on a process that cannot die.
#pragma once

#include "core/os/clock.h"
#include "core/os/result.h"

namespace cellcheck {

// For a subreaper, whose child each orphan becomes in turn. It reaps them all, so no `Child` may still own one.
// The error names what was left.
Status KillDescendantsBy(Deadline deadline);

}  // namespace cellcheck
