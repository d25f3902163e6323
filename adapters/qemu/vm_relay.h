// The helper between the harness and a running VM: it passes the job's output out and the kit's answers in, unpacks
// what the job left into the workspace, and exits with the job's status.
#pragma once

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// SCRATCH KIT CONTRACT QEMU..., from the workspace. QEMU gets the answers' socket as descriptor 3.
Result<int> RunVmRelayHelper(const Strings& arguments);

}  // namespace cellcheck
