// For the coding agents' sandboxes, which come from npm and show the host's own files.
#pragma once

#include <string>

#include "core/model/backend.h"

namespace cellcheck {

// The job's variables, which these tools pass on as they get them, with the PATH that finds Node.js.
Strings NodeToolEnvironment(const CellRequest& request);

// The npm package that `program` belongs to. Its helper programs must be readable inside the sandbox.
std::string PackageFolderOf(const std::string& program);

}  // namespace cellcheck
