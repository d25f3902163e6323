// Doing something inside a fresh stage, and hearing of it outside.
#pragma once

#include <functional>
#include <string>

#include "core/wire/wire.h"
#include "suites/engine/execute.h"
#include "suites/engine/run_context.h"

namespace cellcheck {

using SendEvent = std::function<void(const Record&)>;
using StageWork = std::function<Status(RunContext&, const SendEvent&)>;

// Runs `work` in a stage with a prepared backend. What it sends there is given to `take` here, as are the backend's
// "note" events, and "interrupted" once `interrupt` is readable. `meanwhile` runs here while the stage works.
// Forks, so the caller must have one thread. Nothing of the stage remains when it returns.
Status WorkInStage(const RunSpec& spec, Backend& backend, const std::string& self, int interrupt, const StageWork& work,
                   const SendEvent& take, const std::function<void()>& meanwhile = {});

}  // namespace cellcheck
