// What a container's own programs could change on the machine, beyond the files behind its bind mounts.
#pragma once

#include <string>

#include "adapters/wrap/redirection.h"
#include "adapters/wrap/run_line.h"

namespace cellcheck {

// As in "it is privileged". Empty if nothing. A sealed stage has its own network, processes and sockets.
// Relative sources start at `folder`.
std::string HowItReachesTheMachine(const RunLine& container, const std::string& folder, bool sealed);

// The same for a cell of a wrapped line, which lacks the mounts that `redirection` replaces. To use the line's network
// is no change, unless the cell can set its firewall.
std::string HowCellReachesTheMachine(const RunLine& line, const Redirection& redirection, const WrapSetting& setting,
                                     bool sealed);

// The sources of the writable mounts that a cell keeps.
Strings RealPathsWritten(const std::vector<RunMount>& mounts, const Redirection& redirection);

}  // namespace cellcheck
