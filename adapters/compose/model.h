// A Compose project as `docker compose config` resolves it. cellcheck never reads a Compose file itself.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "adapters/compose/compose_line.h"
#include "adapters/compose/json_members.h"
#include "adapters/wrap/redirection.h"
#include "adapters/wrap/run_line.h"

namespace cellcheck {

// A line, and the folder that it is run in.
struct ComposeSource {
  ComposeLine line;
  std::string folder;

  // Where the project's relative paths and its `.env` are.
  std::string ProjectFolder() const;
  // Those of every profile.
  Result<Strings> ServiceNames() const;
  // The line's service and what it depends on. The `--volume`, `--workdir` and `--entrypoint` of `run` are part of the
  // service, a volume that only binds a folder is a bind mount, and no `$` is escaped.
  Result<Json> ReadJob(const Strings& environment) const;
  // The same, with the other services that `up` would start.
  Result<Json> ReadWhole(const Strings& environment) const;
};

// The file that Compose reads in this folder when it is given none.
std::optional<std::string> DefaultComposeFile(const std::string& folder);

// As a Compose file. It holds the project's secrets, so only its owner can read it.
Status WriteComposeModel(const Json& model, const std::string& file);

// For a service that is only built, the name that Compose gives its image.
std::string ImageOfService(const Json& model, const std::string& service);
// What it depends on, directly or not.
Strings DependenciesOf(const Json& model, const std::string& service);
// One for each of its `volumes`.
std::vector<RunMount> MountsOfService(const Json& service);
// With `z` or `Z`, the engine would relabel the user's own files, so a source that stays loses those.
void SetBindSource(const std::string& source, Json& volume);
// `redirection` is for the service's own mounts.
void ApplyRedirection(const Redirection& redirection, Json& service);
// In place of any other at the same target.
void SetMountOfService(const RunMount& mount, Json& service);
void AddNetworkAlias(Json& service, const std::string& alias);
Json ComposeBind(const std::string& source, const std::string& target, bool read_only);
// The service's container as a `docker run` line, as far as entrypoint trials and contracts look at one.
RunLine RunLineOfService(const Json& model, const ComposeLine& line);

// The keys of a service's lifecycle hooks: commands that Compose runs in its container.
inline constexpr std::array kComposeHooks{"post_start", "pre_stop"};
// As RunLineOfService, and privileged if one of its hooks is.
RunLine RunLineWithHooks(const Json& model, const ComposeLine& line);

}  // namespace cellcheck
