// The user's own command that starts a cell, tested as deployed.
#pragma once

#include <memory>
#include <string>

#include "core/model/backend.h"

namespace cellcheck {

// `folder` is where it starts; empty means the cell's workspace.
std::unique_ptr<Backend> MakeLauncherBackend(Strings launcher, std::string folder);

// Fills in the placeholders, and appends the probe's command when none of them stands for it.
Strings ExpandLauncher(const Strings& launcher, const CellRequest& request, const std::string& here);

}  // namespace cellcheck
