// Finds the ports at which a cell can be reached, where its firewall lets in only some.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>

#include "core/os/result.h"
#include "fixtures/stage/network.h"

namespace cellcheck {

// Listens in the probe's network namespace, at the usual server ports and at those that firewall rules name, and
// connects from the host and from the outside world. A cell in the host's namespace has no such ports of its own.
Result<std::set<uint16_t>> PortsThatLetIn(pid_t probe, const StageNetwork& network);

}  // namespace cellcheck
