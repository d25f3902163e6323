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
// /dev and /proc.
CellMounts KernelMounts();

}  // namespace cellcheck
