#pragma once

#include "suites/engine/evidence.h"

namespace cellcheck {

// For checks about power over the kernel. Where the cell was seen to run on a guest or userspace kernel, what it
// reached is not the host's, and so no leak. `accepted` is the contract's isolation.kernel.
Witness OverHostKernel(Witness witness, KernelBoundary accepted);

}  // namespace cellcheck
