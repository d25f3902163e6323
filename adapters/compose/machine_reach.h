// What a container's own programs could change on the machine, beyond the files that RealFiles guards.
#pragma once

#include <string>

#include "adapters/wrap/run_line.h"

namespace cellcheck {

// As in "it is privileged". Empty if nothing. A sealed stage has its own network, processes and sockets.
// Relative sources start at `folder`.
std::string HowItReachesTheMachine(const RunLine& container, const std::string& folder, bool sealed);

}  // namespace cellcheck
