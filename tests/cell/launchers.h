// Launchers written by hand, as a user would write them, and contracts for them.
#pragma once

#include "tests/support/harness.h"

namespace cellcheck {

// One input, one output, and these lines under `resources`.
std::string WriteConversionContract(const Scratch& scratch, const std::string& resources);

// Only the named checks, under tests/cell/launchers/`script` with these words of its own.
RunOutcome RunLauncherScript(const std::string& script, const Strings& words, const std::string& contract,
                             const Strings& only, const Strings& flags = {});

}  // namespace cellcheck
