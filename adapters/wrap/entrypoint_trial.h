// One run of an entrypoint that may be the user's real job, in a container where it can do no harm.
#pragma once

#include <string>
#include <vector>

#include "adapters/wrap/entrypoint.h"

namespace cellcheck {

// A real folder, file or volume that cells mount writable, and whose copy the entrypoint changed or is incomplete.
struct ChangedMount {
  // As in Redirection::sources.
  std::string source;
  // Empty if the copy cannot stand in for it: it is incomplete, or the source is a part of the machine.
  std::string copy;
};

struct EntrypointTrial {
  // Empty if it ran the probe and then ended. Otherwise what it did, as in "ended with exit status 1".
  std::string failure;
  Millis duration = 0ms;
  std::vector<ChangedMount> changed;
};

// The container has the line's user, variables and image, copies of its mounts, and limits of its own.
Result<EntrypointTrial> TryEntrypoint(const Entrypoint& entrypoint, const RunLine& line, const WrapSetting& setting,
                                      const ContainerEngine& engine, const BackendContext& context);

}  // namespace cellcheck
