// The reviewed verdicts of a backend under a contract: every selected check passes, except what its file
// lists. A skip is listed with its reason, as the verdict `skipped:cannot_exist_here`.
#pragma once

#include <string>

#include "tests/support/harness.h"

namespace cellcheck {

// One line for each difference between the run and tests/backends/expected/NAME.tsv. A listed glob that no longer
// has its verdict is one too. With CELLCHECK_WRITE_SKIPS set, the file's rows of skips are first written anew.
Strings DifferencesFromExpected(const std::string& name, const std::string& section, const RunOutcome& run);
// The same for the text of such a file.
Strings DifferencesFromTable(const std::string& table, const std::string& section, const Report& report);
// That text, with the section's rows of skips replaced by those of the report.
std::string TableWithSkipsOf(const std::string& table, const std::string& section, const Report& report);

// Each is a contract and who runs it, as in "job as root" or "agent as user".
Strings ExpectedSections(const std::string& name);

// From a line `# arguments: ...`, for a backend that is too slow for every check.
Strings ExpectedArguments(const std::string& name);

std::string BackendContract(const std::string& contract);

}  // namespace cellcheck
