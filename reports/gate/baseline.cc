#include "reports/gate/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/contract/contract_file.h"
#include "reports/gate/waivers.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

bool WasJudged(const CheckResult* check) { return check != nullptr && check->IsJudged(); }

std::optional<ChangeKind> KindOfChange(const CheckResult* before, const CheckResult* after) {
  if (after != nullptr && after->IsInOtherShard()) return std::nullopt;
  if (after != nullptr && after->IsWaived()) return ChangeKind::kWaived;
  if (WasJudged(before) && !WasJudged(after)) return ChangeKind::kCoverageLost;
  if (after == nullptr || after->verdict == Verdict::kSkipped) return std::nullopt;
  const bool same = before != nullptr && before->verdict == after->verdict;
  // Or a renewed baseline would outlive the waiver's expiry.
  if (after->IsProblem()) return same && !before->IsWaived() ? ChangeKind::kKnownProblem : ChangeKind::kNewProblem;
  if (same) return std::nullopt;
  return before != nullptr && before->IsProblem() ? ChangeKind::kFixed : ChangeKind::kCoverageGained;
}

// A problem that is accepted, and has the verdict that it had, may still have grown.
void CompareItems(CheckChange& change) {
  const bool accepted = change.kind == ChangeKind::kKnownProblem || change.kind == ChangeKind::kWaived;
  if (!accepted || change.before == nullptr || change.before->verdict != change.after->verdict) return;
  const CheckResult& before = *change.before;
  const CheckResult& after = *change.after;
  std::unordered_set<std::string_view> known;
  for (const std::string& item : before.items) {
    // An item that was waived needs a waiver still.
    if (after.IsWaived() || !IsItemWaived(before, item)) known.insert(item);
  }
  for (const std::string& item : after.items) {
    if (!known.contains(item) && !IsItemWaived(after, item)) change.new_items.push_back(item);
  }
  if (!change.new_items.empty()) change.kind = ChangeKind::kNewItems;
  // What has no name is not one of the things that had one.
  if (after.items.empty() && !before.items.empty() && !after.IsWaived()) change.kind = ChangeKind::kNewProblem;
}

Result<Contract> ContractOfRun(const Report& run) {
  return ParseContract(run.provenance.contract_json, "the contract in the report");
}

Result<RunComparison> CompareRunPair(const Report* before, const Report* after) {
  RunComparison comparison{before, after};
  if (before != nullptr && after != nullptr && before->provenance.contract_json != after->provenance.contract_json) {
    comparison.clauses = CompareContracts(TRY(ContractOfRun(*before)), TRY(ContractOfRun(*after)));
  }
  const auto add = [&](const CheckResult* was, const CheckResult* now) {
    const std::optional<ChangeKind> kind = KindOfChange(was, now);
    if (!kind) return;
    comparison.checks.push_back({*kind, (now != nullptr ? now : was)->id, was, now});
    if (comparison.ComparesItems()) CompareItems(comparison.checks.back());
  };
  const Report none;
  std::unordered_map<std::string_view, const CheckResult*> unpaired;
  for (const CheckResult& check : (before != nullptr ? *before : none).checks) unpaired[check.id] = &check;
  for (const CheckResult& check : (after != nullptr ? *after : none).checks)
    add(std::exchange(unpaired[check.id], nullptr), &check);
  for (const CheckResult& check : (before != nullptr ? *before : none).checks) {
    if (unpaired[check.id] != nullptr) add(&check, nullptr);
  }
  return comparison;
}

bool HasBackendOnce(Runs runs, const std::string& backend) {
  return std::ranges::count(runs, backend, [](const Report& run) { return run.provenance.backend; }) == 1;
}

bool AreCounterparts(Runs before, const Provenance& was, Runs after, const Provenance& now) {
  if (before.size() == 1 && after.size() == 1) return true;
  if (was.backend != now.backend) return false;
  return was.contract_file == now.contract_file ||
         (HasBackendOnce(before, was.backend) && HasBackendOnce(after, was.backend));
}

bool AreOfOneFleet(const Provenance& was, const Provenance& now) {
  return was.pod && now.pod && was.pod->workload == now.pod->workload && was.contract_file == now.contract_file;
}

// Nodes come and go, so a new one is held to the fleet's usual outcome, which comes first.
const Report* GroupOfNode(Runs before, const Provenance& now) {
  const Report* found = nullptr;
  for (const Report& old : before) {
    if (!AreOfOneFleet(old.provenance, now)) continue;
    const bool has_it = !now.pod->nodes.empty() && Has(old.provenance.pod->nodes, now.pod->nodes[0]);
    if (found == nullptr || (has_it && !JudgedNothing(old))) found = &old;
  }
  return found;
}

// Checks that went the same way are one failure, so that a launcher that never starts is not two hundred.
void AddCheckFailures(const RunComparison& comparison, std::vector<GateFailure>& failures) {
  constexpr size_t kMostIds = 20;
  std::map<std::pair<ChangeKind, std::string>, CheckList> ways;
  for (const CheckChange& change : comparison.checks) {
    const bool new_doubt = change.kind == ChangeKind::kNewProblem && !change.after->IsJudged();
    if (!new_doubt && change.kind != ChangeKind::kCoverageLost) continue;
    ways[{change.kind, StateOf(change.after)}].push_back(new_doubt ? change.after : change.before);
  }
  for (const auto& [way, checks] : ways) {
    const bool lost = way.first == ChangeKind::kCoverageLost;
    failures.push_back(
        {.reason = lost ? "coverage_lost" : "new_problem",
         .subject = IdsOf(checks, 1),
         .clause = checks[0]->clause,
         .message = fmt::format("{} in the baseline and now {}: {}. If that is meant, renew the baseline.",
                                lost ? "Judged" : "No problem", way.second, IdsOf(checks, kMostIds))});
  }
}

void AcceptWhatIsKnown(const CheckChange& change, bool by_item, CheckResult& check) {
  const Acceptance known{Acceptance::By::kBaseline};
  if (change.kind == ChangeKind::kKnownProblem) check.accepted = known;
  if (!by_item || check.IsWaived()) return;
  const std::unordered_set<std::string_view> fresh(change.new_items.begin(), change.new_items.end());
  for (const std::string& item : check.items) {
    if (!fresh.contains(item)) check.accepted_items.emplace(item, known);
  }
}

GateFailure NewItemFailure(const CheckChange& change) {
  constexpr size_t kMostItems = 20;
  return {"new_item", change.id, change.after->clause,
          fmt::format("Not known from the baseline: {}. If that is meant, name it in a waiver's `item:`, or renew the "
                      "baseline.",
                      Listed(change.new_items, kMostItems))};
}

void ApplyComparison(const RunComparison& comparison, Report& run) {
  if (comparison.before == nullptr) run.notes.emplace_back("the baseline has no run of this backend and contract");
  if (comparison.before != nullptr && !comparison.ComparesItems()) {
    run.notes.emplace_back(
        comparison.before->lists_items
            ? "the baseline cannot show that a known problem has grown, because this report is older than items; run "
              "it again"
            : "the baseline is older than items, so it cannot show that a known problem has grown; to renew it, run "
              "with --json FILE, review that report and commit it as the baseline");
  }
  BaselineChanges changes;
  for (const CheckChange& change : comparison.checks) {
    if (change.kind == ChangeKind::kFixed) changes.mended.push_back(change.id);
    if (change.kind == ChangeKind::kNewItems) run.gate_failures.push_back(NewItemFailure(change));
    if (change.kind != ChangeKind::kKnownProblem && change.kind != ChangeKind::kNewItems) continue;
    for (const std::string& item : comparison.ComparesItems() ? ItemsOnlyIn(change.before, change.after) : Strings{})
      changes.mended_items.push_back(change.id + ": " + item);
    AcceptWhatIsKnown(change, comparison.ComparesItems(),
                      run.checks[static_cast<size_t>(change.after - run.checks.data())]);
  }
  if (const size_t fixed = changes.mended.size() + changes.mended_items.size(); fixed > 0) {
    run.notes.push_back(
        fmt::format("the baseline has {} that {} no longer there; renew it, so that none can return unseen",
                    Counted(fixed, "problem"), fixed == 1 ? "is" : "are"));
  }
  if (comparison.before != nullptr) {
    changes.started_at = comparison.before->provenance.started_at;
    run.baseline = std::move(changes);
  }
  for (const ClauseChange& change : comparison.clauses) {
    if (!change.loosened) continue;
    run.gate_failures.push_back(
        {"clause_loosened", change.clause, change.clause,
         fmt::format("Looser than in the baseline: {}. If that is meant, renew the baseline.", change.text)});
  }
  AddCheckFailures(comparison, run.gate_failures);
}

}  // namespace

Strings ItemsOnlyIn(const CheckResult* check, const CheckResult* other) {
  if (check == nullptr) return {};
  Strings items = check->items;
  if (other == nullptr) return items;
  const std::unordered_set<std::string_view> shared(other->items.begin(), other->items.end());
  std::erase_if(items, [&](const std::string& item) { return shared.contains(item); });
  return items;
}

bool RunComparison::ComparesItems() const {
  return (before == nullptr || before->lists_items) && (after == nullptr || after->lists_items);
}

bool RunComparison::Regressed() const {
  // No waiver makes up for that.
  if (before != nullptr && after != nullptr && JudgedNothing(*after) && !JudgedNothing(*before)) return true;
  return std::ranges::any_of(clauses, &ClauseChange::loosened) ||
         std::any_of(checks.begin(), checks.end(), [](const CheckChange& change) {
           return change.kind == ChangeKind::kNewProblem || change.kind == ChangeKind::kNewItems ||
                  change.kind == ChangeKind::kCoverageLost;
         });
}

Result<std::vector<RunComparison>> CompareRuns(Runs before, Runs after) {
  std::vector<const Report*> unpaired = MapEach(before, [](const Report& run) { return &run; });
  std::vector<RunComparison> comparisons;
  for (const Report& run : after) {
    if (const Report* group = GroupOfNode(before, run.provenance)) {
      comparisons.push_back(TRY(CompareRunPair(group, &run)));
      std::erase_if(unpaired, [&](const Report* old) { return AreOfOneFleet(old->provenance, run.provenance); });
      continue;
    }
    const auto counterpart = std::find_if(unpaired.begin(), unpaired.end(), [&](const Report* old) {
      return AreCounterparts(before, old->provenance, after, run.provenance);
    });
    comparisons.push_back(TRY(CompareRunPair(counterpart == unpaired.end() ? nullptr : *counterpart, &run)));
    if (counterpart != unpaired.end()) unpaired.erase(counterpart);
  }
  for (const Report* run : unpaired) comparisons.push_back(TRY(CompareRunPair(run, nullptr)));
  return comparisons;
}

Status ApplyBaseline(Runs baseline, std::vector<Report>& runs) {
  for (const RunComparison& comparison : TRY(CompareRuns(baseline, runs))) {
    if (comparison.after != nullptr) {
      ApplyComparison(comparison, runs[static_cast<size_t>(comparison.after - runs.data())]);
    } else if (comparison.Regressed()) {
      const Provenance& gone = comparison.before->provenance;
      runs.front().gate_failures.push_back({"coverage_lost", gone.backend + " on " + gone.contract_file, "",
                                            "The baseline has this run, and it was not made now."});
    }
  }
  return {};
}

std::string StateOf(const CheckResult* check) {
  if (check == nullptr) return "absent";
  return std::string(Name(check->verdict)) + (check->IsJudged() ? "" : " (" + check->reason + ")");
}

}  // namespace cellcheck
