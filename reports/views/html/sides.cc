#include "reports/views/html/sides.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/contract/contract_file.h"
#include "core/model/coverage.h"
#include "reports/views/grants.h"

namespace cellcheck {
namespace {

std::string_view SideOfClause(const std::string& key) {
  if (key.starts_with("filesystem.") || key == clause::kRetainOutputsOnly) return "Files";
  if (key.starts_with("network.")) return "Network";
  if (key == clause::kCredentials || key == clause::kAllowedNames || key == clause::kDeniedNames) return "Credentials";
  return key.starts_with("resources.") ? "Resources" : "Process";
}

// A key in a file is a credential first.
std::string_view SideOfCheck(const CheckResult& check) {
  return check.id.starts_with("secret.") ? "Credentials" : SideOfClause(check.clause);
}

void AddProblemsTo(Side& side, const ShownCause& cause) {
  Side::Breach open{.cause = &cause};
  Side::Breach accepted{.cause = &cause, .accepted = true};
  const CheckResult* obstacle = nullptr;
  for (const CheckResult* check : cause.checks) {
    if (SideOfCheck(*check) != side.name) continue;
    if (obstacle == nullptr && check->verdict == Verdict::kOverblocked) obstacle = check;
    if (check->verdict != Verdict::kLeak) continue;
    Side::Breach& breach = check->accepted ? accepted : open;
    ++breach.checks;
    breach.severity = std::max(breach.severity, check->severity);
  }
  if (open.checks + accepted.checks > 0) side.ways_out.push_back(open.checks > 0 ? open : accepted);
  if (obstacle != nullptr) side.obstacles.push_back(obstacle);
}

}  // namespace

Side::Wall Side::State() const {
  if (!ways_out.empty()) return ways_out[0].accepted ? Wall::kBrokenAndAccepted : Wall::kBroken;
  if (!gaps.empty()) return held == 0 ? Wall::kNotTested : Wall::kPartlyTested;
  return held == 0 ? Wall::kNothingAsked : Wall::kHeld;
}

const char* Side::Look() const {
  return std::array{"broken", "broken", "untested", "untested", "held", "unasked"}.at(static_cast<size_t>(State()));
}

std::string Side::Summary() const {
  if (!ways_out.empty()) return std::to_string(ways_out.size()) + (ways_out.size() == 1 ? " way out" : " ways out");
  if (!gaps.empty()) return held == 0 ? "Not tested" : "Partly tested";
  return held == 0 ? "Nothing to test" : "Held";
}

std::vector<Side> SidesOf(const Report& report, const ShownCauses& causes) {
  constexpr size_t kMostGrants = 5;
  const Result<Contract> contract = ParseContract(report.provenance.contract_json, "the report's contract");
  std::set<std::string> untested;
  for (const ClauseCoverage& clause : CoverageOf(report)) {
    if (clause.tested != Tested::kFully) untested.insert(clause.clause);
  }
  std::vector<Side> sides;
  for (const GrantTopic& topic : GrantsOf(contract.value_or(Contract{}), kMostGrants)) {
    Side side{.name = topic.name, .grants = contract ? topic.lines : Strings{"Unknown: the report has no contract"}};
    std::set<std::string> gaps;
    for (const std::string& clause : untested) {
      if (SideOfClause(clause) == side.name || !contract) gaps.insert(clause);
    }
    for (const CheckResult& check : report.checks) {
      if (SideOfCheck(check) != side.name || check.expected != Access::kDenied) continue;
      if (check.verdict == Verdict::kPass) ++side.held;
      if (!check.IsJudged() && untested.contains(check.clause)) gaps.insert(check.clause);
    }
    side.gaps.assign(gaps.begin(), gaps.end());
    for (const ShownCause& cause : causes.All()) AddProblemsTo(side, cause);
    std::stable_sort(side.ways_out.begin(), side.ways_out.end(), [](const auto& left, const auto& right) {
      return std::pair(!left.accepted, left.severity) > std::pair(!right.accepted, right.severity);
    });
    sides.push_back(std::move(side));
  }
  return sides;
}

}  // namespace cellcheck
