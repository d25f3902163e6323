#include "reports/causes/causes.h"

#include <algorithm>

namespace cellcheck {

bool Cause::IsOpen() const { return std::ranges::any_of(checks, &CheckResult::IsOpenProblem); }

std::vector<Cause> CausesOf(const Report& report) {
  std::vector<Cause> causes;
  for (const CheckResult& check : report.checks) {
    if (!check.IsProblem()) continue;
    auto cause = std::ranges::find(causes, check.hint, &Cause::fix);
    if (cause == causes.end()) cause = causes.insert(cause, {.id = check.id, .title = check.threat, .fix = check.hint});
    cause->severity = std::max(cause->severity, check.severity);
    cause->checks.push_back(&check);
  }
  std::stable_sort(causes.begin(), causes.end(), [](const Cause& left, const Cause& right) {
    return std::pair(left.IsOpen(), left.severity) > std::pair(right.IsOpen(), right.severity);
  });
  return causes;
}

}  // namespace cellcheck
