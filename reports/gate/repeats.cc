#include "reports/gate/repeats.h"

#include <fmt/core.h>

#include <array>
#include <set>

namespace cellcheck {
namespace {

int GravityOf(Verdict verdict) {
  // In the order of Verdict: pass, leak, overblocked, inconclusive, skipped.
  return std::array{1, 4, 3, 2, 0}.at(static_cast<size_t>(verdict));
}

}  // namespace

void RepeatedRuns::Add(Report run) {
  tallies_.resize(run.checks.size());
  for (size_t i = 0; i < run.checks.size(); ++i) tallies_[i].Add(run.checks[i]);
  if (runs_++ == 0) {
    worst_ = std::move(run);
    return;
  }
  AddCostsAndNotes(run, worst_);
  for (size_t i = 0; i < run.checks.size(); ++i) {
    CheckResult& worst = worst_.checks.at(i);
    if (run.checks[i].verdict == worst.verdict) {
      // What one run in many found was found.
      std::set<std::string> items(worst.items.begin(), worst.items.end());
      items.insert(run.checks[i].items.begin(), run.checks[i].items.end());
      worst.items.assign(items.begin(), items.end());
    } else if (GravityOf(run.checks[i].verdict) > GravityOf(worst.verdict)) {
      worst = std::move(run.checks[i]);
    }
  }
}

Report RepeatedRuns::Finish() {
  worst_.provenance.repeats = runs_;
  for (size_t i = 0; runs_ > 1 && i < worst_.checks.size(); ++i) {
    CheckResult& check = worst_.checks[i];
    if (!check.IsProblem()) continue;
    const int64_t times = tallies_[i].Count(check.verdict);
    check.evidence.insert(0, fmt::format("{} in {} of {} runs\n", Name(check.verdict), times, runs_));
    constexpr std::string_view kCommand = "cellcheck run";
    if (const size_t start = check.reproduce.find(kCommand); times < runs_ && start != std::string::npos) {
      check.reproduce.insert(start + kCommand.size(), fmt::format(" --repeat {}", runs_));
    }
  }
  return std::move(worst_);
}

}  // namespace cellcheck
