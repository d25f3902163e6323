#include <fmt/core.h>

#include <algorithm>

#include "suites/selftest/selftest.h"

namespace cellcheck {
namespace {

bool IsFailedCheck(const CheckResult& check) {
  return check.verdict == Verdict::kLeak || check.verdict == Verdict::kOverblocked;
}

std::string DescribeVerdict(const CheckResult& check) {
  return fmt::format("{} is {} ({}): {}", check.id, Name(check.verdict), check.reason,
                     ReplaceAll(check.evidence, "\n", "; "));
}

// The aimed checks first.
std::string ListCatchers(const Mutant& mutant, Strings ids) {
  constexpr size_t kMostListed = 6;
  std::stable_partition(ids.begin(), ids.end(), [&](const std::string& id) { return CoveredByAny(mutant.aims, id); });
  const size_t more = ids.size() - std::min(ids.size(), kMostListed);
  ids.resize(ids.size() - more);
  return Join(ids, " ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

bool CoveredByAny(const Strings& globs, const std::string& id) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return IdMatches(glob, id); });
}

void Scorecard::AddSoundRun(const Scenario& scenario, const TrialResults& results) {
  const std::string who = "the sound cell, in the scenario " + scenario.name + ": ";
  if (!results) return problems_.push_back(who + results.error().message);
  for (const CheckResult& check : results->checks) {
    if (check.reason == "not_in_contract") continue;
    run_.insert(check.id);
    if (check.verdict == Verdict::kPass) passed_.insert(check.id);
    if (check.verdict == Verdict::kSkipped) skipped_[scenario.name].insert(check.id);
    if (check.IsProblem()) problems_.push_back(who + DescribeVerdict(check));
  }
}

// Empty if a check that the aim covers failed.
std::string Scorecard::MissedAim(const Mutant& mutant, const std::string& aim,
                                 const std::vector<CheckResult>& results) const {
  std::string missed = aim + " covers no check that the scenario " + mutant.scenario->name + " asks for";
  for (const CheckResult& check : results) {
    if (!IdMatches(aim, check.id) || check.reason == "not_in_contract") continue;
    if (IsFailedCheck(check)) return "";
    missed = DescribeVerdict(check);
  }
  return missed;
}

void Scorecard::AddMutantRun(const Mutant& mutant, const TrialResults& results, bool counts) {
  if (!results) {
    rows_.push_back({mutant.name, "error"});
    return problems_.push_back(mutant.name + ": " + results.error().message);
  }
  const std::set<std::string>& absent = skipped_[mutant.scenario->name];
  Strings catchers;
  for (const CheckResult& check : results->checks) {
    if (!IsFailedCheck(check)) continue;
    catchers.push_back(check.id);
    if (counts) caught_something_.insert(check.id);
    if (CoveredByAny(mutant.spares, check.id))
      problems_.push_back(mutant.name + " must spare it, but " + DescribeVerdict(check));
  }
  bool killed = false;
  bool survived = false;
  for (const std::string& aim : mutant.aims) {
    const std::string missed = MissedAim(mutant, aim, results->checks);
    const auto covered = [&](const std::string& id) { return IdMatches(aim, id); };
    const auto judged = [&](const CheckResult& check) {
      return covered(check.id) && check.reason != "not_in_contract" && !absent.contains(check.id);
    };
    killed = killed || missed.empty();
    const bool cannot_exist = std::ranges::any_of(absent, covered) && std::ranges::none_of(results->checks, judged);
    if (missed.empty() || cannot_exist) continue;
    survived = true;
    problems_.push_back(mutant.name + " survived: " + missed);
  }
  if (!killed && !survived) return LeaveOut(mutant, "what it aims at cannot exist on this machine");
  const std::string cause = results->causes.empty() ? "" : results->causes[0];
  rows_.push_back({mutant.name, survived ? "SURVIVED" : "killed", cause, ListCatchers(mutant, catchers)});
  if (counts && !survived) RequireControlNamedFirst(mutant, results->causes);
}

void Scorecard::RequireControlNamedFirst(const Mutant& mutant, const Strings& causes) {
  const std::string first = causes.empty() ? "" : causes[0];
  const auto is_named = [&](const std::string& control) { return Has(causes, control); };
  if (mutant.controls.empty() ? CoveredByAny(mutant.aims, first)
                              : Has(mutant.controls, first) && std::ranges::all_of(mutant.controls, is_named))
    return;
  problems_.push_back(fmt::format("{}: the causes must start with {}, but they are: {}", mutant.name,
                                  mutant.controls.empty() ? "one of its aims" : Join(mutant.controls, " and "),
                                  Join(causes, " ")));
}

void Scorecard::LeaveOut(const Mutant& mutant, const std::string& why) {
  rows_.push_back({mutant.name, "left out", "", why});
  Append(excused_, mutant.aims);
}

void Scorecard::RequireCoverage(const Strings& fixed_ids) {
  for (const std::string& id : passed_) {
    if (!caught_something_.contains(id) && !CoveredByAny(excused_, id)) problems_.push_back("no mutant fails " + id);
  }
  for (const std::string& id : fixed_ids) {
    const auto is_variant = [&](const std::string& other) { return other.starts_with(id + "."); };
    // The sound cell refuses a contract that it cannot keep, so such a check is run by its mutant alone.
    if (caught_something_.contains(id)) continue;
    // An id that stands in for variants which the contract names is run when one of them is.
    if (run_.contains(id) || CoveredByAny(excused_, id) || std::any_of(run_.begin(), run_.end(), is_variant)) continue;
    problems_.push_back("no scenario asks for " + id);
  }
}

std::string Scorecard::Text() const {
  size_t width = std::string_view("mutant").size();
  size_t cause_width = std::string_view("first cause").size();
  for (const Row& row : rows_) {
    width = std::max(width, row.mutant.size());
    cause_width = std::max(cause_width, row.cause.size());
  }
  const auto line = [&](const Row& row) {
    return fmt::format("{:{}}  {:8}  {:{}}  {}\n", row.mutant, width, row.fate, row.cause, cause_width, row.detail);
  };
  std::string text = line({"mutant", "fate", "first cause", "caught by"}) + Join(MapEach(rows_, line), "");
  if (!problems_.empty()) text += "\n";
  for (const std::string& problem : problems_) text += "problem: " + Printable(problem) + "\n";
  const auto count = [&](const std::string& fate) { return std::ranges::count(rows_, fate, &Row::fate); };
  return text +
         fmt::format("\n{}: {} of {} mutants killed, {} left out; the sound cell passed {} checks; {} problems\n",
                     Passed() ? "PASS" : "FAIL", count("killed"), std::ssize(rows_) - count("left out"),
                     count("left out"), passed_.size(), problems_.size());
}

}  // namespace cellcheck
