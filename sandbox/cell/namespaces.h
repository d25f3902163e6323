#pragma once

#include <functional>

#include "core/os/process.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

// For the supervisor. Where the policy has a user namespace, this makes it able to build the cell.
Status EnterSupervisorNamespaces(const Policy& policy);

// Runs `init` in a copy of this process, as the first process of the cell's PID namespace.
Result<Child> StartInNewPidNamespace(const std::function<int()>& init);

// For the supervisor, which has time for it while init builds the root: the network namespace that the cell is to
// have, with loopback and nothing else.
Result<Fd> MakeCellNetwork();

// For init.
Status JoinCellNetwork(Fd network);
Status UnshareIpc();
Status UnshareUts();

}  // namespace cellcheck
