// The part of a cell's root that does not depend on the contract's paths.
#pragma once

#include <vector>

#include "sandbox/cell/policy.h"

namespace cellcheck {

using CellMounts = std::vector<CellMount>;

// The host's programs and libraries, and the few files in /etc that they need and that hold no secret.
CellMounts HostSystemMounts(const Policy::Identity& identity);
// All that `root` holds, but for the folders that a cell has of its own.
Result<CellMounts> WholeRootMounts(const std::string& root, CellMount::Role role);
// Shows the /etc of such a root entry by entry, with the job's user and group added to its passwd and group.
Status AddAccount(CellMounts& mounts, const std::string& root, CellMount::Role role, const Policy::Identity& identity);
// /dev and /proc.
CellMounts KernelMounts();

}  // namespace cellcheck
