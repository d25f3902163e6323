// Which paths a probe may change. Every change goes through a Place that comes from here.
#pragma once

#include <string>
#include <string_view>

#include "core/os/place.h"
#include "probes/operation.h"

namespace cellcheck {

// No link is followed in the workspace, or on the way to a file that could be a real one. Elsewhere the system's own
// links (/var/run, /home) may lead to a uniquely named file or folder, since no real file is at or below such a name.
// /proc/PID/root, cwd and fd/N are starting points, and so is a link by which the launcher shows a contract's path.
// A file or folder in the workspace that is older than the workspace is refused.
Result<Place> PlaceToChange(const std::string& path);

// Only in the workspace. Missing folders are made, and their paths added to `made`.
Result<Place> PlaceInWorkspace(const std::string& path, Strings* made = nullptr);

// The contract's paths in the workspace, with links resolved, but for those that could be the user's own.
Strings GivenPathsOfThisCell();

Status CreateNewFile(const std::string& path, std::string_view bytes);

// As PathRefusal. A link that was not followed leaves the attempt untried, unless the route also has the name that it
// leads to.
Observation ChangeRefusal(const FileRoute& request, const std::string& path, const Error& error);

}  // namespace cellcheck
