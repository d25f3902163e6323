// What the host sees of a cell's process in /proc and in its cgroups.
#pragma once

#include <sys/types.h>

#include "core/model/inventory.h"
#include "core/os/mount_table.h"

namespace cellcheck {

// All but the ids inside, and the namespaces where the process is closed to us.
Result<Inventory::Identity> IdentitySeenFromHost(pid_t pid);

// Sorts namespaces, as the kernel names them, into the job's own and the host's.
Status CompareNamespaces(const Strings& namespaces, Inventory::Identity& identity);

// The tightest on the way up from its cgroups, short of those that hold cellcheck too.
Result<Inventory::Limits> CgroupLimitsOf(pid_t pid, const std::vector<MountEntry>& mounts);

}  // namespace cellcheck
