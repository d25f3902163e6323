// The reviewed verdicts of a backend under a contract: everything passes or is skipped, except what its file lists.
#pragma once

#include <string>

#include "tests/support/harness.h"

namespace cellcheck {

// One line for each difference between the run and tests/backends/expected/NAME.tsv. A listed glob that no longer
// has its verdict is one too.
Strings DifferencesFromExpected(const std::string& name, const std::string& section, const RunOutcome& run);

// Each is a contract and who runs it, as in "job as root" or "agent as user".
Strings ExpectedSections(const std::string& name);

// From a line `# arguments: ...`, for a backend that is too slow for every check.
Strings ExpectedArguments(const std::string& name);

std::string BackendContract(const std::string& contract);

}  // namespace cellcheck
