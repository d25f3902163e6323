// Where the settings of a sandbox show the paths of its contract.
#pragma once

#include <vector>

#include "reports/causes/remedy.h"

namespace cellcheck {

struct PathInCell {
  // The mount that shows the path.
  Setting setting;
  // As a mount of that path alone would be.
  RunMount mount;
  bool is_mount_point = false;
};

// None for a glob, or for a path outside the workspace.
std::vector<PathInCell> PlacesOf(const Editor& editor, const ContractPath& path);

void RemoveUngrantedMounts(Editor& editor);

// The rows for every kind whose files are bind mounts.
const FixRows& MountFixes();

}  // namespace cellcheck
