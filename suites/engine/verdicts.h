// From a check and what came of it to its entry in the report.
#pragma once

#include <vector>

#include "suites/engine/batch_run.h"

namespace cellcheck {

// The fields that do not depend on a run. The verdict is inconclusive.
CheckResult DescribeCheck(const Check& check);

// For a check that is not run, because it was left out or the contract expects nothing.
CheckResult SkippedResult(const Check& check, bool selected);

CheckResult JudgeOutcome(const Check& check, const TrialOutcome& outcome, const std::vector<ControlRun>& controls,
                         const RunContext& run);

// Whether running it again in a fresh cell could settle it: a cell was lost, or something ran out of time, as on a
// busy machine. The new attempt is judged on its own evidence.
bool IsWorthAnotherCell(const CheckResult& result, const TrialOutcome& outcome);

// For a check that a remote run cannot try.
CheckResult ResultWithoutCell(const Check& check, const Finding& unmet);
CheckResult WithWitnessLost(CheckResult result, const Error& outage);

}  // namespace cellcheck
