#include "core/report.h"

#include <algorithm>
#include <array>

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

int ExitStatusOf(const Report& report) {
  const auto any = [&](Verdict verdict) {
    return std::any_of(report.checks.begin(), report.checks.end(),
                       [&](const CheckResult& check) { return check.verdict == verdict; });
  };
  if (any(Verdict::kLeak) || any(Verdict::kOverblocked)) return kExitProblem;
  return any(Verdict::kInconclusive) || !any(Verdict::kPass) ? kExitInconclusive : kExitOk;
}

}  // namespace cellcheck
