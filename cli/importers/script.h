// A contract from the `docker run` or `podman run` line of a script, which is expanded and never run.
#pragma once

#include <string>

#include "cli/importers/kinds.h"

namespace cellcheck {

bool HasRunLine(const std::string& script);

// `path` is the script's, or empty for a line that was given as a string.
Result<DerivedContract> DeriveFromScript(const std::string& script, const std::string& path);

}  // namespace cellcheck
