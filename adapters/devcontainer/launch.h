// One cell of a dev container: `devcontainer up`, and only if that succeeds, `devcontainer exec`.
#pragma once

#include <memory>
#include <string>

#include "adapters/compose/json_members.h"
#include "adapters/compose/project_engine.h"
#include "core/model/backend.h"

namespace cellcheck {

struct DevcontainerLaunch {
  std::string project;
  // The cell's devcontainer.json.
  Json configuration;
  // Where the probe starts. Empty is the `workspaceFolder`.
  std::string workdir;
  // For the CLI's own temporary files.
  std::string temp_folder;
  // NAME=value for those that the commands get besides the container's own.
  Strings variables;
};

// As a shell script.
std::string DevcontainerScript(const DevcontainerLaunch& launch, const CellRequest& request,
                               const ProjectEngine& engine);

Result<std::unique_ptr<Cell>> StartDevcontainerCell(const DevcontainerLaunch& launch, const CellRequest& request,
                                                    const ProjectEngine& engine);

// Why `devcontainer up` failed, from what it printed to stdout and to stderr. Empty if it succeeded.
// The values of `variables` are left out.
std::string DevcontainerFailure(const std::string& outcome, const std::string& log, const Strings& variables);

}  // namespace cellcheck
