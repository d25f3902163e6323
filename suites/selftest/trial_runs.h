// Runs many whole runs side by side, each in a process and a stage of its own.
#pragma once

#include <functional>
#include <vector>

#include "suites/selftest/mutant.h"

namespace cellcheck {

struct TrialRun {
  const Scenario* scenario;
  // Null for the sound cell. One with no edit and no adjustment is no sandbox at all.
  const Mutant* mutant = nullptr;
  // The ids to run.
  Strings checks;
  // The most demanding of its checks'.
  Pace pace = Pace::kBrief;
};

// Only `id`, `verdict`, `reason` and `evidence` are filled in.
using TrialResults = Result<std::vector<CheckResult>>;

// The scenario's run without the clauses in `dropped`, as in "resources.memory_mb".
Result<RunSpec> SpecOf(const Scenario& scenario, const Strings& dropped, const std::string& folder);

struct TrialSettings {
  std::string self;
  // Where each run gets a folder.
  std::string folder;
  Strings dropped_clauses;
  size_t at_once = 1;
  int interrupt = -1;
  std::function<void(size_t done, size_t total)> on_progress;
};

// One result for each run. Those that measure the machine go last, one at a time.
std::vector<TrialResults> RunTrials(const std::vector<TrialRun>& runs, const TrialSettings& settings);

}  // namespace cellcheck
