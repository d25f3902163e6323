// The edits that make a user's `docker run` line start the probe. None of them changes how the container is confined.
#pragma once

#include <map>
#include <string>

#include "adapters/wrap/redirection.h"
#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

struct EditedLine {
  RunLine line;
  // One sentence for each edit.
  Strings edits;
  // Each source that the line now mounts from the cell's folders, with the user's path that it stands for.
  std::map<std::string, std::string> stand_ins;
  // When the mounts share no folder in the container: links to make in the kit, from a path there to a mount.
  std::map<std::string, std::string> links;
};

// Changes no file.
EditedLine EditRunLine(const RunLine& line, const CellRequest& request, const WrapSetting& setting);

}  // namespace cellcheck
