// Shows that each check can fail: runs the checks on the sound reference cell and on its mutants.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "suites/selftest/mutant.h"

namespace cellcheck {

// One whole run, in a process and a stage of its own.
struct TrialRun {
  const Scenario* scenario;
  // Null for the sound cell. One with no edit and no adjustment is no sandbox at all.
  const Mutant* mutant = nullptr;
  // The ids to run.
  Strings checks;
  // The most demanding of its checks'.
  Pace pace = Pace::kBrief;
};

struct TrialOutcomes {
  // Only `id`, `verdict`, `reason` and `evidence` are filled in.
  std::vector<CheckResult> checks;
  // The ids of the run's causes, worst first.
  Strings causes;
};
using TrialResults = Result<TrialOutcomes>;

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

// Makes the runs side by side, and gives a result for each. Those that measure the machine go last, one at a time.
std::vector<TrialResults> RunTrials(const std::vector<TrialRun>& runs, const TrialSettings& settings);

// What selftest concludes from its runs. Nothing here starts anything.

bool CoveredByAny(const Strings& globs, const std::string& id);

class Scorecard {
 public:
  // Give the sound cell's runs first.
  void AddSoundRun(const Scenario& scenario, const TrialResults& results);
  // `counts` is false for "no sandbox", whose failures prove nothing about one check.
  void AddMutantRun(const Mutant& mutant, const TrialResults& results, bool counts = true);
  // It cannot be made on this machine, so the checks that it aims at are excused.
  void LeaveOut(const Mutant& mutant, const std::string& why);
  // Each check that the sound cell passed must have been failed by a mutant. Each of `fixed_ids` must have been run.
  void RequireCoverage(const Strings& fixed_ids);

  bool Passed() const { return problems_.empty(); }
  // The table of mutants against the checks that caught them, then the problems and a summary.
  std::string Text() const;

 private:
  struct Row {
    std::string mutant;
    std::string fate;
    std::string cause;
    std::string detail;
  };

  std::string MissedAim(const Mutant& mutant, const std::string& aim, const std::vector<CheckResult>& results) const;

  void RequireControlNamedFirst(const Mutant& mutant, const Strings& causes);

  std::vector<Row> rows_;
  Strings problems_;
  // By the sound cell, in any scenario.
  std::set<std::string> passed_;
  std::set<std::string> run_;
  // By scenario: the checks that cannot exist on this machine.
  std::map<std::string, std::set<std::string>> skipped_;
  std::set<std::string> caught_something_;
  Strings excused_;
};

// `only` holds globs of mutant names. With any, the checks are not required to be covered.
// It fills in the settings' folder and dropped clauses. Forks, so the caller must have one thread.
Result<Scorecard> RunSelftest(Mutants mutants, const Strings& only, TrialSettings settings);

}  // namespace cellcheck
