// How long a backend takes, apart from any check.
#pragma once

#include <string>
#include <vector>

#include "suites/engine/execute.h"

namespace cellcheck {

struct BackendTimes {
  std::string version;
  // Once for a run: the stage, the image, a private daemon.
  double prepare_ms = 0;
  // For each cell: from the launch to the probe's first frame, and from its last frame until the launcher returned.
  std::vector<double> start_ms;
  std::vector<double> end_ms;
};

// Runs `cells` empty cells, one after another, after one that is not counted. Forks, as Execute does.
Result<BackendTimes> TimeBackend(const RunSpec& spec, Backend& backend, const std::string& self, int64_t cells,
                                 int interrupt);

}  // namespace cellcheck
