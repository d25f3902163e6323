#pragma once

#include <functional>

#include "adapters/builtin/policy.h"
#include "core/process.h"

namespace cellcheck {

// For the supervisor. Where the policy has a user namespace, this makes it able to build the cell.
Status EnterSupervisorNamespaces(const Policy& policy);

// Runs `init` in a copy of this process, as the first process of the cell's PID namespace.
Result<Child> StartInNewPidNamespace(const Policy::Namespaces& namespaces, const std::function<int()>& init);

// For init: the mount, network, IPC and UTS namespaces. The network has loopback and nothing else.
Status EnterCellNamespaces(const Policy::Namespaces& namespaces);

}  // namespace cellcheck
