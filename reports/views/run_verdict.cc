#include "reports/views/run_verdict.h"

#include <map>

#include "core/model/coverage.h"
#include "reports/views/summary.h"

namespace cellcheck {

RunVerdict::RunVerdict(const Report& report) : status(ExitStatusOf(report)) {
  constexpr size_t kMostClauses = 40;
  struct Clauses {
    Strings untested;
    Strings partly;
  };
  std::map<std::string, Clauses> by_advice;
  for (const ClauseCoverage& clause : CoverageOf(report)) {
    if (clause.tested != Tested::kFully) ++untested;
    for (const CoverageGap& gap : clause.gaps) {
      Clauses& clauses = by_advice[gap.reason + " " + gap.hint];
      (clause.tested == Tested::kNo ? clauses.untested : clauses.partly).push_back(clause.clause);
    }
  }
  for (const auto& [advice, clauses] : by_advice) {
    std::string& notice = notices.emplace_back();
    if (!clauses.untested.empty()) notice += "Not tested: " + Listed(clauses.untested, kMostClauses) + ". ";
    if (!clauses.partly.empty()) notice += "Partly tested: " + Listed(clauses.partly, kMostClauses) + ". ";
    notice += advice;
  }
}

RunVerdict::RunVerdict(Runs runs) : status(ExitStatusOf(runs)) {
  for (const Report& run : runs) untested += RunVerdict(run).untested;
}

std::string_view RunVerdict::Word() const {
  if (status == kExitOk) return untested == 0 ? "PASS" : "PARTIAL PASS";
  return status == kExitProblem ? "FAIL" : "INCONCLUSIVE";
}

std::string RunVerdict::Caveat() const {
  return untested == 0 ? "" : "; " + Counted(untested, "clause") + " not fully tested";
}

}  // namespace cellcheck
