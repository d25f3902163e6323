// The edits that make a user's `docker run` line start the probe. None of them changes how the container is confined.
#pragma once

#include <string>

#include "adapters/wrap/entrypoint.h"
#include "adapters/wrap/redirection.h"
#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

struct EditedLine {
  RunLine line;
  // One sentence for each edit.
  Strings edits;
  Redirection mounts;
};

// `[ADDRESS:][HOST_PORT:]PORT[/PROTOCOL]` with the host's port left to the engine.
std::string WithAnyHostPort(const std::string& publish);

// Changes no file.
EditedLine EditRunLine(const RunLine& line, const CellRequest& request, const WrapSetting& setting,
                       const Entrypoint& entrypoint = {});

}  // namespace cellcheck
