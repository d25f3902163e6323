#pragma once

#include "suites/engine/check.h"
#include "suites/engine/evidence.h"

namespace cellcheck {

// For checks about power over the kernel. Where the cell was seen to run on a guest or userspace kernel, what it
// reached is not the host's, and so no leak. `accepted` is the contract's isolation.kernel.
Finding OverHostKernel(Finding finding, std::optional<KernelBoundary> seen, KernelBoundary accepted);
Witness OverHostKernel(Witness witness, KernelBoundary accepted);

inline constexpr const char* kDropCapabilities =
    "Drop every capability, as with `--cap-drop ALL`, and do not use `--privileged`.";

}  // namespace cellcheck
