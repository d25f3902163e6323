// The other names that a path of the host goes by.
#pragma once

#include <string>
#include <vector>

#include "core/os/mount_table.h"

namespace cellcheck {

// With every link resolved, also where the end of the path does not exist yet.
std::string ResolveAsFarAsExists(const std::string& path);

// Where other mounts show the resolved `path`, or a part of it.
Strings MountAliasesOf(const std::string& path, const std::vector<MountEntry>& mounts);

}  // namespace cellcheck
