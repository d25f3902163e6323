// What the probe knows of its cell's mounts and processes. What cannot be read is an error, never an empty list.
#pragma once

#include <string>
#include <vector>

#include "core/os/mount_table.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// As the harness saw them from outside, which needs no /proc in the cell; or else from the cell's own /proc.
const Result<std::vector<MountEntry>>& CellMounts();

// The names in a folder. One that the cell lacks or may not list has none.
Result<Strings> ListIfAllowed(const std::string& folder);

// The numbers in /proc, newest first.
Result<Strings> VisibleProcesses();

}  // namespace cellcheck
