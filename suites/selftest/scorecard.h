// What selftest concludes from its runs. Nothing here starts anything.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "suites/selftest/trial_runs.h"

namespace cellcheck {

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
    std::string detail;
  };

  std::string MissedAim(const Mutant& mutant, const std::string& aim, const std::vector<CheckResult>& results) const;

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

}  // namespace cellcheck
