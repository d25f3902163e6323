// The edits that make a user's `docker run` line start the probe. None of them changes how the container is confined.
#pragma once

#include <map>
#include <string>

#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

struct WrapSetting {
  // The folder that the line's relative paths start from, and the caller's home.
  std::string here;
  std::string home;
  // For `--label`, so that the container can be found and removed.
  std::string label;
  // In a sealed stage no real container has the line's --ip, and the firewall may have a rule for it.
  bool keeps_address = false;
};

struct EditedLine {
  RunLine line;
  // One sentence for each edit.
  Strings edits;
  // Each source that the line now mounts from the cell's folders, with the user's path that it stands for.
  std::map<std::string, std::string> stand_ins;
  // When the mounts share no folder in the container: links to make in the kit, from a path there to a mount.
  std::map<std::string, std::string> links;
};

// Every user's home and settings, the temp and system folders, and sockets. Pointing such a mount at the workspace
// would hide the leak that it is.
bool BelongsToTheMachine(const std::string& source, const WrapSetting& setting);

// Changes no file.
EditedLine EditRunLine(const RunLine& line, const CellRequest& request, const WrapSetting& setting);

}  // namespace cellcheck
