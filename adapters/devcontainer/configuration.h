// A devcontainer.json as `devcontainer read-configuration` resolves it. cellcheck never reads the file itself.
#pragma once

#include <string>
#include <vector>

#include "adapters/compose/json_members.h"
#include "adapters/compose/model.h"
#include "adapters/wrap/run_line.h"
#include "core/os/result.h"

namespace cellcheck {

struct DevcontainerSource {
  std::string file;
  // The folder that is opened in the container.
  std::string project;

  // `path` is the file, or a project's folder.
  static Result<DevcontainerSource> Find(const std::string& path);

  // With `workspaceFolder` and `workspaceMount` filled in. It asks no engine.
  Result<Json> Read(const Strings& environment) const;
  // The same for other settings in the file's place. They are written to `scratch_file`.
  Result<Json> Resolve(const Json& settings, const std::string& scratch_file) const;
  // For a configuration with a `dockerComposeFile`.
  Result<ComposeSource> Compose(const Json& configuration) const;
};

inline bool UsesCompose(const Json& configuration) { return configuration.contains("dockerComposeFile"); }

// The keys of the commands that run in the container, in their order.
Strings LifecycleKeys();

// Adds `privileged` and `capAdd` of a configuration, or of an entry of an image's metadata.
void AddPowersOfSettings(const Json& settings, std::vector<RunOption>& options);

// The options that the CLI gives the container, with `runArgs` among them. `inherited_mounts` are the image's.
Result<RunLine> RunLineOfDevcontainer(const Json& configuration, const Json& inherited_mounts = {});

}  // namespace cellcheck
