// The image of a dev container. Nothing is built: where the CLI would build one, the cells get its last build.
#pragma once

#include <string>
#include <vector>

#include "adapters/compose/project_engine.h"
#include "adapters/devcontainer/configuration.h"

namespace cellcheck {

struct DevcontainerImage {
  std::string name;
  // The CLI built it, and so wrote that day's devcontainer.json into its metadata.
  bool built = false;
  // The end of the message for when the engine does not have it.
  std::string how_to_get;
};

// Asks the user's engine. `model` is the Compose project's, if there is one.
DevcontainerImage FindDevcontainerImage(const DevcontainerSource& source, const Json& configuration, const Json& model);

struct PreparedImage {
  // What the CLI is to start. Its metadata has no mounts, and no older copy of the devcontainer.json.
  std::string id;
  // The mounts that its features and base images ask for, before their variables are filled in.
  Json mounts = Json::array();
  // They have a lifecycle command or an entrypoint.
  bool runs_commands = false;
  // Their `privileged` and `capAdd`.
  std::vector<RunOption> powers;
  // What they set in `containerEnv` and `remoteEnv`.
  Strings variables;
};

Result<PreparedImage> PrepareDevcontainerImage(const DevcontainerImage& image, const Json& configuration,
                                               const ProjectEngine& engine);

}  // namespace cellcheck
