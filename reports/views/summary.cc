#include "reports/views/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/model/coverage.h"

namespace cellcheck {
namespace {

CheckList ChecksOf(const Report& report) {
  return MapEach(report.checks, [](const auto& check) { return &check; });
}

// Each cell has its own paths, ids and tokens, so one cause reads a little differently in each.
std::string WithoutFreshWords(std::string_view text) {
  constexpr size_t kShortestFreshWord = 5;
  std::string kept;
  while (!text.empty()) {
    const auto end = std::find_if(text.begin(), text.end(), [](unsigned char byte) { return std::isalnum(byte) == 0; });
    const std::string_view word = text.substr(0, std::max<size_t>(1, end - text.begin()));
    const bool fresh = word.size() >= kShortestFreshWord && word.find_first_of("0123456789") != std::string_view::npos;
    kept += fresh ? "0" : word;
    text.remove_prefix(word.size());
  }
  return kept;
}

}  // namespace

Tally::Tally(const Report& report) {
  for (const CheckResult& check : report.checks) Add(check);
}

void Tally::Add(const CheckResult& check) {
  ++counts_.at(static_cast<size_t>(check.verdict));
  if (check.accepted) ++accepted_.at(static_cast<size_t>(check.verdict));
  if (check.IsLeftOut()) ++left_out_;
}

std::string Tally::Text() const {
  static constexpr std::array kWords{"passed", "leaked", "overblocked", "inconclusive", "skipped"};
  Strings parts;
  for (size_t i = 0; i < counts_.size(); ++i) {
    const int64_t count = counts_[i] - (kVerdicts[i] == Verdict::kSkipped ? left_out_ : 0);
    if (count == 0) continue;
    parts.push_back(fmt::format("{} {}", count, kWords[i]));
    if (accepted_[i] > 0) parts.back() += fmt::format(" ({} accepted)", accepted_[i]);
  }
  return parts.empty() ? "no checks" : Join(parts, ", ");
}

std::vector<CheckGroup> GroupBy(const CheckList& checks, const GroupKey& key_of) {
  std::vector<CheckGroup> groups;
  std::unordered_map<std::string, size_t> places;
  for (const CheckResult* check : checks) {
    const std::optional<std::string> key = key_of(*check);
    if (!key) continue;
    const auto [place, fresh] = places.emplace(*key, groups.size());
    if (fresh) groups.push_back({.name = *key});
    groups[place->second].checks.push_back(check);
    groups[place->second].tally.Add(*check);
  }
  return groups;
}

std::vector<CheckGroup> GroupsOf(const Report& report) { return GroupBy(ChecksOf(report), &CheckResult::Group); }

std::vector<CheckGroup> GroupsExpecting(const Report& report, Access expected) {
  return GroupBy(ChecksOf(report), [&](const CheckResult& check) {
    const bool wanted = check.verdict != Verdict::kSkipped && check.expected.value_or(Access::kDenied) == expected;
    return wanted ? std::optional(check.Group()) : std::nullopt;
  });
}

std::vector<CheckGroup> SkipsByReason(const Report& report) {
  return GroupBy(ChecksOf(report), [](const CheckResult& check) {
    return check.verdict == Verdict::kSkipped && !check.IsLeftOut() ? std::optional(check.reason) : std::nullopt;
  });
}

std::vector<CheckGroup> ByEvidence(const CheckList& checks) {
  return GroupBy(checks, [](const CheckResult& check) { return WithoutFreshWords(check.evidence); });
}

std::string Listed(const Strings& names, size_t most) {
  if (names.empty() || names.size() - 1 <= most) return Join(names, ", ");
  const Strings shown(names.begin(), names.begin() + static_cast<ptrdiff_t>(most));
  return fmt::format("{} and {} more", Join(shown, ", "), names.size() - most);
}

std::string IdsOf(const CheckList& checks, size_t most) { return Listed(MapEach(checks, &CheckResult::id), most); }

std::string ItemsOf(const CheckList& checks, size_t most) {
  Strings plain;
  Strings explained;
  std::unordered_set<std::string_view> seen;
  for (const CheckResult* check : checks) {
    for (const std::string& item : check->items) {
      if (!seen.insert(item).second) continue;
      const auto accepted = check->accepted_items.find(item);
      if (accepted == check->accepted_items.end() || accepted->second == check->accepted) {
        plain.push_back(item);
      } else {
        explained.push_back(fmt::format("{} ({})", item, AcceptanceText(accepted->second)));
      }
    }
  }
  Append(plain, explained);
  return Listed(plain, most);
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string AcceptanceText(const Acceptance& accepted) {
  if (accepted.by == Acceptance::By::kBaseline) return "known from the baseline";
  return fmt::format("waived until {}: {}", accepted.expires, accepted.reason);
}

std::string ClauseText(const Provenance& provenance, const std::string& clause) {
  const auto line = provenance.clause_lines.find(clause);
  if (line != provenance.clause_lines.end())
    return fmt::format("{} ({}:{})", clause, provenance.contract_file, line->second);
  return clause.empty() ? "" : clause + " (by default)";
}

int LineOfClause(const Provenance& provenance, const std::string& clause) {
  auto line = provenance.clause_lines.find(clause);
  if (line == provenance.clause_lines.end()) line = provenance.clause_lines.find(clause.substr(0, clause.find('.')));
  return line == provenance.clause_lines.end() ? 0 : line->second;
}

std::string RunDescription(const Provenance& provenance) {
  Strings parts{std::string(Trim(provenance.backend + " " + provenance.backend_version)), provenance.contract_file,
                "suite " + provenance.suite, provenance.mode};
  if (provenance.pod && !provenance.pod->nodes.empty()) parts.push_back("on " + Listed(provenance.pod->nodes, 3));
  if (provenance.shards > 1) parts.push_back(fmt::format("shard {}/{}", provenance.shard, provenance.shards));
  if (provenance.repeats > 1) parts.push_back(fmt::format("worst of {} runs", provenance.repeats));
  std::erase(parts, "");
  return Join(parts, ", ");
}

std::string HowNodesDiffer(const Report& usual, const Report& odd) {
  const std::optional<PodFacts>& theirs = usual.provenance.pod;
  const std::optional<PodFacts>& own = odd.provenance.pod;
  if (!theirs || !own || own->nodes == theirs->nodes || own->workload != theirs->workload ||
      odd.provenance.contract_digest != usual.provenance.contract_digest || JudgedNothing(odd))
    return "";
  CheckList unlike;
  for (size_t i = 0; i < std::min(odd.checks.size(), usual.checks.size()); ++i) {
    if (odd.checks[i].verdict != usual.checks[i].verdict) unlike.push_back(&odd.checks[i]);
  }
  if (unlike.empty()) return "";
  return fmt::format("{} {} from {} in {}", Listed(own->nodes, 3), own->nodes.size() == 1 ? "differs" : "differ",
                     Listed(theirs->nodes, 3), IdsOf(unlike, 4));
}

Strings RunLabels(Runs runs) {
  const auto contract = [](const Report& run) { return run.provenance.contract_file; };
  const bool one_contract = std::ranges::adjacent_find(runs, std::not_equal_to(), contract) == runs.end();
  Strings labels;
  std::map<std::string, int> uses;
  for (const Report& run : runs) {
    const std::optional<PodFacts>& pod = run.provenance.pod;
    const std::string label = (pod && !pod->nodes.empty() ? Listed(pod->nodes, 3) : run.provenance.backend) +
                              (one_contract ? "" : " on " + run.provenance.contract_file);
    const int use = ++uses[label];
    labels.push_back(use == 1 ? label : fmt::format("{} ({})", label, use));
  }
  return labels;
}

std::string UntestedClauses::Text(size_t most) const {
  return (untested.empty() ? "" : "Not tested: " + Listed(untested, most) + ". ") +
         (partly.empty() ? "" : "Partly tested: " + Listed(partly, most) + ". ") + reason + " " + hint;
}

RunVerdict::RunVerdict(const Report& report) : status(ExitStatusOf(report)) {
  constexpr size_t kMostClauses = 40;
  std::map<std::pair<std::string, std::string>, UntestedClauses> by_advice;
  for (const ClauseCoverage& clause : CoverageOf(report)) {
    ++(clause.tested == Tested::kFully ? tested : untested);
    for (const CoverageGap& why : clause.gaps) {
      UntestedClauses& gap =
          by_advice.try_emplace({why.reason, why.hint}, UntestedClauses{why.reason, why.hint, {}, {}}).first->second;
      (clause.tested == Tested::kNo ? gap.untested : gap.partly).push_back(clause.clause);
    }
  }
  for (const auto& [advice, gap] : by_advice) {
    gaps.push_back(gap);
    notices.push_back(gap.Text(kMostClauses));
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
