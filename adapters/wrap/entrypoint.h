// Whether cells keep a container's entrypoint. One that hands over to its arguments is a part of the sandbox: it may
// drop root, set a firewall or export a key. Any other is the job itself, and the probe takes its place.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adapters/engine/container_engine.h"
#include "adapters/wrap/redirection.h"
#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

// How Entrypoint::note begins. `harden` reads it in reports.
inline constexpr const char* kKeptEntrypoint = "kept the entrypoint ";
inline constexpr const char* kReplacedEntrypoint = "replaced the entrypoint ";

struct Entrypoint {
  // What runs in front of the probe. Empty if the container has no entrypoint, or if it is replaced.
  Strings kept;
  // Its words that name a file in a mount which the workspace replaces, each with the user's own file.
  std::map<std::string, std::string> scripts;
  // For WrapSetting::copies.
  std::map<std::string, std::string> copies;
  // To add to BackendTraits::start_timeout and BackendTraits::untested.
  Millis delay = 0ms;
  std::vector<UntestedPart> untested;
  // For the report. Empty if there is no entrypoint.
  std::string note;
};

// `line` describes the container as the user wrote it, with an image that `engine` has. `own` stands in place of the
// line's --entrypoint and the image's. `choice` is BackendChoice::entrypoint.
// It finds out in one bounded container that has no real mount, device or namespace, and no network unless sealed.
Result<Entrypoint> DecideEntrypoint(const RunLine& line, const std::optional<Strings>& own, const std::string& choice,
                                    const WrapSetting& setting, const ContainerEngine& engine,
                                    const BackendContext& context);

struct CellCommand {
  // All that the container runs: the first word is for its entrypoint, and the others are its command.
  Strings words;
  // The container's working folder. Empty leaves it as the user has it.
  std::string workdir;
};

// `workdir` is Redirection::workdir. Changes no file.
CellCommand CommandOfCell(const Entrypoint& entrypoint, const CellRequest& request, const std::string& workdir);
// Puts what that command needs into the kit, before the cell starts.
Status AddEntrypointToKit(const Entrypoint& entrypoint, const CellRequest& request, const std::string& workdir);

}  // namespace cellcheck
