// A witness's place in a remote run.
#pragma once

#include <functional>

#include "suites/engine/run_context.h"

namespace cellcheck {

// Gives the run its witness and that witness's facilities, or else a note that says why not.
void MeetWitness(RunContext& run, const std::function<void(const std::string&)>& note);

}  // namespace cellcheck
