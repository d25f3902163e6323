// Keeps the caller's environment, terminal and keys out of the cell.
#pragma once

#include "sandbox/cell/policy.h"

namespace cellcheck {

// From this process's own environment.
Strings JobEnvironment(const Policy::Inheritance& inheritance);

// For the cell's init, which is a copy of the caller.
Status LeaveTerminal();
Status LeaveKeyring();
// Both wipe what /proc would show.
Status WipeCommandLine();
Status WipeEnvironment();
// Init's memory still holds the caller's environment. This closes it, and init's descriptors, to the job.
Status MakeUndumpable();

}  // namespace cellcheck
