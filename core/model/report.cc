#include "core/model/report.h"

#include <algorithm>
#include <array>
#include <functional>
#include <unordered_set>

#include "core/model/coverage.h"

namespace cellcheck {
namespace {

template <typename Enum, typename... Names>
std::string_view NameAt(Enum value, Names... names) {
  return std::array<std::string_view, sizeof...(names)>{names...}.at(static_cast<size_t>(value));
}

}  // namespace

std::string_view Name(Verdict verdict) {
  return NameAt(verdict, "pass", "leak", "overblocked", "inconclusive", "skipped");
}
std::string_view Name(Access access) { return NameAt(access, "allowed", "denied"); }
std::string_view Name(Basis basis) { return NameAt(basis, "witnessed", "reported"); }
std::string_view Name(Severity severity) { return NameAt(severity, "low", "medium", "high", "critical"); }
std::string_view Name(ControlOutcome outcome) {
  return NameAt(outcome, "succeeded", "failed", "not_needed", "not_run");
}
std::string_view Name(Enforcer enforcer) { return NameAt(enforcer, "backend", "adapter"); }
std::string_view Name(Acceptance::By by) { return NameAt(by, "waiver", "baseline"); }

bool IdMatches(const std::string& glob, const std::string& id) {
  return GlobMatches(glob, id) || GlobMatches(glob + ".*", id);
}

void AddCostsAndNotes(const Report& part, Report& whole) {
  if (!whole.inventory) whole.inventory = part.inventory;
  for (const UntestedPart& gap : part.untested) {
    if (std::ranges::count(whole.untested, gap) == 0) whole.untested.push_back(gap);
  }
  whole.cells_launched += part.cells_launched;
  whole.duration_ms += part.duration_ms;
  std::unordered_set<std::string> known(whole.notes.begin(), whole.notes.end());
  for (const std::string& note : part.notes) {
    if (known.insert(note).second) whole.notes.push_back(note);
  }
}

bool JudgedNothing(const Report& report) {
  const auto& checks = report.checks;
  if (std::any_of(checks.begin(), checks.end(), std::mem_fn(&CheckResult::IsJudged))) return false;
  // A probe with no decoy cannot pass, but it ran, and could have found a leak.
  if (std::ranges::any_of(checks, [](const CheckResult& check) { return check.reason == "unwitnessed"; })) return false;
  // A shard may be dealt nothing to judge; the merged report then tells.
  return report.provenance.shards == 1 ||
         std::any_of(checks.begin(), checks.end(), std::mem_fn(&CheckResult::IsProblem));
}

int ExitStatusOf(const Report& report) {
  if (!report.gate_failures.empty()) return kExitProblem;
  int status = JudgedNothing(report) ? kExitInconclusive : kExitOk;
  for (const CheckResult& check : report.checks) {
    if (!check.IsOpenProblem()) continue;
    if (check.verdict != Verdict::kInconclusive) return kExitProblem;
    status = kExitInconclusive;
  }
  return report.strict && !IsFullyTested(report) ? kExitInconclusive : status;
}

int ExitStatusOf(Runs runs) {
  int worst = runs.empty() ? kExitInconclusive : kExitOk;
  for (const Report& run : runs) {
    const int status = ExitStatusOf(run);
    if (status == kExitProblem) return status;
    worst = std::max(worst, status);
  }
  return worst;
}

}  // namespace cellcheck
