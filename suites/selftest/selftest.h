// Shows that each check can fail: runs the checks on the sound reference cell and on its mutants.
#pragma once

#include "suites/selftest/scorecard.h"

namespace cellcheck {

// `only` holds globs of mutant names. With any, the checks are not required to be covered.
// It fills in the settings' folder and dropped clauses. Forks, so the caller must have one thread.
Result<Scorecard> RunSelftest(Mutants mutants, const Strings& only, TrialSettings settings);

}  // namespace cellcheck
