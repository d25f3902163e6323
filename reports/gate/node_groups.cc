#include "reports/gate/node_groups.h"

#include <algorithm>
#include <tuple>

#include "reports/gate/merge.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

bool HaveSameOutcome(const Report& one, const Report& other) {
  const auto same = [](const CheckResult& a, const CheckResult& b) {
    return a.id == b.id && a.verdict == b.verdict && a.accepted == b.accepted;
  };
  return one.gate_failures == other.gate_failures && std::ranges::equal(one.checks, other.checks, same);
}

void JoinGroup(const Report& run, Report& group) {
  const int64_t longest = std::max(group.duration_ms, run.duration_ms);
  AddCostsAndNotes(run, group);
  group.duration_ms = longest;
  Append(group.provenance.pod->nodes, run.provenance.pod->nodes);
  for (size_t i = 0; i < run.checks.size(); ++i) {
    CheckResult& check = group.checks[i];
    AddItemsOf(run.checks[i], check);
    check.accepted_items.insert(run.checks[i].accepted_items.begin(), run.checks[i].accepted_items.end());
  }
}

}  // namespace

std::vector<Report> GroupEqualNodes(std::vector<Report> runs) {
  std::vector<Report> groups;
  for (Report& run : runs) {
    const auto group = std::ranges::find_if(groups, [&](const Report& any) { return HaveSameOutcome(any, run); });
    if (group == groups.end()) {
      groups.push_back(std::move(run));
    } else {
      JoinGroup(run, *group);
    }
  }
  const auto oddness = [](const Report& group) {
    return std::tuple(JudgedNothing(group), -std::ssize(group.provenance.pod->nodes),
                      std::ranges::count_if(group.checks, &CheckResult::IsProblem));
  };
  std::stable_sort(groups.begin(), groups.end(), [&](auto& one, auto& other) { return oddness(one) < oddness(other); });
  for (Report& group : groups) {
    if (const std::string odd = HowNodesDiffer(groups[0], group); !odd.empty())
      group.notes.insert(group.notes.begin(), odd);
  }
  return groups;
}

}  // namespace cellcheck
