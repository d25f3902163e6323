#include "cli/harden/account.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/coverage.h"
#include "reports/views/inert.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

std::string Indented(int depth, const std::string& text) {
  return std::string(2 * static_cast<size_t>(depth), ' ') + InertLine(text) + "\n";
}

}  // namespace

std::string DescribeEdits(const HardenSearch& search, const HardenedDefinition& outcome) {
  std::string text;
  for (size_t i = 0; i < search.Steps().size(); ++i) {
    const std::string edits = EditsInWords(outcome.remedies[i], *outcome.definition.kind);
    if (!edits.empty()) text += Indented(1, search.Steps()[i].cause.title + ": " + edits);
  }
  return text.empty() ? "" : "\nChanges\n" + text;
}

std::string DescribeWhatRemains(const HardenSearch& search) {
  constexpr size_t kMostEvidenceLines = 4;
  std::string text;
  for (const Cause& cause : CausesOf(search.LastRun())) {
    if (!cause.IsOpen()) continue;
    text += Indented(1, cause.title + " (" + InWords(MapEach(cause.checks, &CheckResult::id)) + ")");
    Strings evidence = Split(cause.checks[0]->evidence, '\n');
    evidence.resize(std::min(evidence.size(), kMostEvidenceLines));
    for (const std::string& line : evidence) text += Indented(2, "| " + line);
    text += Indented(2, "No setting ends it: " + search.WhyItRemains(cause) + ".");
    text += Indented(2, search.Refused(cause) ? "Make the job do without that, or grant it in the contract."
                                              : "To end it: " + cause.fix + ".");
  }
  for (const GateFailure& failure : search.LastRun().gate_failures) text += Indented(1, failure.message);
  return text.empty() ? "" : "\nWhat remains\n" + text;
}

std::string DescribeLastRun(const HardenSearch& search) {
  const Report& run = search.LastRun();
  Strings untested;
  for (const ClauseCoverage& clause : CoverageOf(run)) {
    if (clause.tested != Tested::kFully) untested.push_back(clause.clause);
  }
  const auto job = std::ranges::find(run.checks, kUsersJob, &CheckResult::id);
  const bool job_passed = job != run.checks.end() && job->verdict == Verdict::kPass;
  const bool job_untried = job == run.checks.end() || job->verdict == Verdict::kSkipped;
  const auto accepted =
      std::ranges::count_if(run.checks, [](auto& check) { return check.IsProblem() && check.accepted; });
  std::string text =
      fmt::format("\n{}: {} was run. Of its checks, {} passed{}, and {} did not{}.\n", RunVerdict(run).Word(),
                  search.Steps().empty() ? "the unchanged sandbox" : "the result",
                  std::ranges::count(run.checks, Verdict::kPass, &CheckResult::verdict),
                  job_passed ? ", your job among them" : "", std::ranges::count_if(run.checks, &CheckResult::IsProblem),
                  accepted > 0 ? fmt::format(" ({} accepted)", accepted) : "");
  if (!untested.empty()) text += Indented(0, "Not fully tested: " + InWords(untested, 6) + ".");
  if (job_untried && !search.Steps().empty())
    text += "Your own job was not tried. With `--job CMD`, harden makes no change that breaks it.\n";
  return text;
}

}  // namespace cellcheck
