// Builds the cell's root from the policy's mounts and moves into it.
#pragma once

#include "sandbox/cell/policy.h"

namespace cellcheck {

// For the cell's init, in a mount namespace of its own. It ends in the job's working folder.
Status EnterNewRoot(const Policy& policy, int volume);

}  // namespace cellcheck
