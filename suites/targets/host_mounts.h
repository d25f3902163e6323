// The host's files in terms of mount tables, where a cell may have them under any name.
#pragma once

#include <string>
#include <vector>

#include "core/os/mount_table.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {

struct MountAddress {
  // "major:minor".
  std::string device;
  // The path inside that file system.
  std::string inner;
};

// Of a path that need not exist.
Result<MountAddress> AddressOf(CellFixture& fixture, const std::string& path);

// The host's names for what a cell has mounted. None for a file system of the cell's own.
Strings HostPathsOf(const MountEntry& in_cell, const std::vector<MountEntry>& host);

// Whether it is younger than the fixture, as a launcher's scratch space and a container's own files are.
Result<bool> WasMadeForCell(const CellFixture& fixture, const std::string& path);

// The top of a mount in that process's table, unless another mount hides it.
std::optional<struct stat> InspectMountOf(pid_t viewer, const MountEntry& mount);

}  // namespace cellcheck
