// A run against an earlier one: what an image or a policy change did.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"
#include "reports/gate/contract_changes.h"

namespace cellcheck {

enum class ChangeKind { kNewProblem, kNewItems, kCoverageLost, kKnownProblem, kWaived, kFixed, kCoverageGained };

struct CheckChange {
  ChangeKind kind;
  std::string id;
  // Null where the run does not have the check. They point into the reports.
  const CheckResult* before;
  const CheckResult* after;
  // With kNewItems: those that neither the earlier run nor a waiver with `item:` accounts for.
  Strings new_items;
};

// The items of `check` that `other` lacks. Either may be null.
Strings ItemsOnlyIn(const CheckResult* check, const CheckResult* other);

struct RunComparison {
  // Null where only one side has the run.
  const Report* before;
  const Report* after;
  std::vector<ClauseChange> clauses;
  std::vector<CheckChange> checks;

  // False if either report is older than items, so that growth cannot show.
  bool ComparesItems() const;
  // A new problem or item, lost coverage or a loosened clause.
  bool Regressed() const;
};

// Two single runs are always compared. In a matrix a run is paired by its backend and its contract's name.
Result<std::vector<RunComparison>> CompareRuns(Runs before, Runs after);

// Accepts the problems that the baseline has too, and adds a gate failure for each other regression that the verdicts
// alone would not fail with status 1. Waivers go first.
Status ApplyBaseline(Runs baseline, std::vector<Report>& runs);

// "leak", "skipped (not_selected)", "absent".
std::string StateOf(const CheckResult* check);

// What `cellcheck diff` prints: changes of provenance, of the contract and of each check, then one closing line.
std::string ComparisonsToText(const std::vector<RunComparison>& comparisons);

}  // namespace cellcheck
