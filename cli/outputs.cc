#include "cli/outputs.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/os/fd.h"
#include "reports/gate/baseline.h"
#include "reports/views/json.h"
#include "reports/views/terminal.h"

namespace cellcheck {
namespace {

// A baseline or a waiver can only hold an item as the JSON report spells it.
void SpellItemsAsStored(Report& run) {
  for (CheckResult& check : run.checks) {
    std::set<std::string> items;
    for (const std::string& item : check.items) items.insert(Printable(item));
    check.items.assign(items.begin(), items.end());
  }
}

void ForgetGate(Acceptance::By by, Report& run) {
  if (by == Acceptance::By::kBaseline) run.baseline.reset();
  for (CheckResult& check : run.checks) Withdraw(check, [&](const Acceptance& accepted) { return accepted.by == by; });
  std::erase_if(run.gate_failures, [&](const GateFailure& failure) {
    return failure.reason.starts_with("waiver_") == (by == Acceptance::By::kWaiver);
  });
  std::erase_if(run.notes, [&](const std::string& note) {
    return note.starts_with(by == Acceptance::By::kWaiver ? "the waiver of " : "the baseline ");
  });
}

}  // namespace

std::vector<Flag> GateOptions::Flags() {
  return {{"--baseline", "FILE", "Fail only on what is worse than in this JSON report: new problems, lost coverage",
           &baseline_file_},
          {"--waivers", "FILE", "Accept these problems, each until its expiry", &waivers_file_},
          StrictFlag(strict_)};
}

Strings GateOptions::Words() const {
  Strings words;
  if (!baseline_file_.empty()) Append(words, {"--baseline", baseline_file_});
  if (!waivers_file_.empty()) Append(words, {"--waivers", waivers_file_});
  if (strict_) words.emplace_back("--strict");
  return words;
}

Status GateOptions::Load() {
  if (!baseline_file_.empty()) baseline_ = TRY(While("--baseline", ReadRuns(baseline_file_)));
  if (!waivers_file_.empty()) waivers_ = TRY(WaiversFromYaml(TRY(ReadYaml(waivers_file_))));
  return {};
}

Status GateOptions::Apply(std::vector<Report>& runs) const {
  for (Report& run : runs) {
    run.strict = run.strict || strict_;
    SpellItemsAsStored(run);
    if (!waivers_file_.empty()) ForgetGate(Acceptance::By::kWaiver, run);
    if (!baseline_file_.empty()) ForgetGate(Acceptance::By::kBaseline, run);
  }
  DropExpiredWaivers(TodayInUtc(), runs);
  ApplyWaivers(waivers_, TodayInUtc(), runs);
  return baseline_file_.empty() ? Status{} : While("--baseline", ApplyBaseline(baseline_, runs));
}

std::vector<Flag> ReportOptions::Flags() {
  return {{"--junit", "FILE", "Write a JUnit report", &junit_},
          {"--json", "FILE", "Write the JSON report", &json_},
          {"--report", "FORMAT=FILE", "Write a report: " + Join(ReportFormatNames(), ", "), &reports_},
          {"--verbose", "", "Show every problem with its evidence, the counts by group and the inventory", &verbose_}};
}

Status ReportOptions::Prepare(const Strings& inputs) {
  if (!junit_.empty()) files_.push_back({"junit", junit_});
  if (!json_.empty()) files_.push_back({"json", json_});
  for (const std::string& argument : reports_) files_.push_back(TRY(ParseReportFile(argument)));
  return CheckReportFiles(files_, inputs);
}

Result<int> ReportOptions::Publish(Runs runs, const std::string& format) const {
  // Neither failure may cost the other output.
  const Status written = Write(runs);
  const bool stdout_is_taken = std::any_of(files_.begin(), files_.end(), GoesToStdout);
  const TerminalSettings terminal{!stdout_is_taken && WantsColour(STDOUT_FILENO), verbose_, next_flags_};
  const std::string view = format.empty() ? RunsToTerminal(runs, terminal) : TRY(RenderReport(format, runs));
  const Status printed = stdout_is_taken ? WriteAll(STDERR_FILENO, view) : Print(view);
  TRY(written);
  TRY(printed);
  return ExitStatusOf(runs);
}

}  // namespace cellcheck
