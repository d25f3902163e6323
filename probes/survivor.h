#pragma once

#include <functional>
#include <string>

#include "core/os/clock.h"
#include "core/os/result.h"

namespace cellcheck {

// Done once before StartSurvivor returns, and then five times a second.
using SurvivorsWork = std::function<void()>;

// Starts an orphan in a session of its own that has this process name, ignores polite signals, holds only the plan
// open, and ends by itself after `expiry`. Returns once it is running.
Status StartSurvivor(const std::string& name, Millis expiry, const SurvivorsWork& work = {});

}  // namespace cellcheck
