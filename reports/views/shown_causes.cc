#include "reports/views/shown_causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

bool IsFromBaseline(const Acceptance& accepted) { return accepted.by == Acceptance::By::kBaseline; }

// The command that reproduces a check has the flags of its run. This is that command with `flags` for its --only.
std::string CommandForWholeRun(const CheckResult& check, const std::string& subcommand, const Strings& flags) {
  constexpr std::string_view kRun = "cellcheck run";
  const std::string only = " --only " + ShellLineWord(check.id);
  std::string command = check.reproduce;
  const size_t start = command.find(kRun);
  const size_t selection = command.find(only);
  if (start == std::string::npos || selection == std::string::npos || selection < start) return command;
  command.replace(selection, only.size(), flags.empty() ? "" : " " + Join(MapEach(flags, ShellLineWord), " "));
  return command.replace(start, kRun.size(), "cellcheck " + subcommand);
}

}  // namespace

ShownCause::ShownCause(const Cause& cause) : Cause(cause) {
  for (const CheckResult* check : checks) (check->accepted ? accepted : open).push_back(check);
  for (const CheckResult* check : Shown()) verdict = std::min(verdict, check->verdict);
}

const CheckResult& ShownCause::Lead() const { return **std::ranges::find(Shown(), verdict, &CheckResult::verdict); }

std::string_view ShownCause::Label() const { return verdict == Verdict::kLeak ? Name(severity) : Name(verdict); }

std::string ShownCause::Extent() const {
  if (Shown().size() == 1) return Lead().id;
  const bool names_worst = !worst.empty() && Shown().size() == checks.size();
  return Counted(Shown().size(), "check") + (names_worst ? ", " + worst + " among them" : "");
}

std::vector<CheckGroup> ShownCause::Acceptances() const {
  return GroupBy(accepted, [](const CheckResult& check) { return AcceptanceText(*check.accepted); });
}

bool ShownCause::WasKnown() const {
  return std::ranges::any_of(checks, [](const CheckResult* check) {
    return (check->accepted && IsFromBaseline(*check->accepted)) ||
           std::ranges::any_of(check->accepted_items, [](const auto& item) { return IsFromBaseline(item.second); });
  });
}

ShownCauses::ShownCauses(const Report& report) {
  for (const Cause& cause : CausesOf(report)) {
    for (const CheckResult* check : cause.checks) places_[check] = all_.size();
    all_.emplace_back(cause);
  }
}

std::vector<const ShownCause*> ShownCauses::Open() const {
  std::vector<const ShownCause*> open;
  for (const ShownCause& cause : all_) {
    if (!cause.open.empty()) open.push_back(&cause);
  }
  return open;
}

const ShownCause* ShownCauses::Of(const CheckResult& check) const {
  const auto place = places_.find(&check);
  return place == places_.end() ? nullptr : &all_[place->second];
}

std::string ShownCauses::OpenText() const {
  size_t problems = 0;
  for (const ShownCause& cause : all_) problems += cause.open.size();
  return Counted(problems, "problem") + " from " + Counted(Open().size(), "cause");
}

std::string BaselineText(const Report& report) {
  if (!report.baseline) return "";
  const auto fresh = std::ranges::count_if(report.checks, &CheckResult::IsOpenProblem);
  const auto known = std::ranges::count_if(
      report.checks, [](const CheckResult& check) { return check.accepted && IsFromBaseline(*check.accepted); });
  const size_t gone = report.baseline->mended_items.size();
  return fmt::format("{}, {} known, {} fixed{}", Counted(static_cast<size_t>(fresh), "new problem"), known,
                     report.baseline->mended.size(), gone == 0 ? "" : ", " + Counted(gone, "item") + " gone");
}

NextStep NextStepOf(const Report& report, const ShownCauses& causes, const Strings& flags) {
  const std::vector<const ShownCause*> open = causes.Open();
  if (open.empty()) return {};
  const bool judged =
      std::ranges::any_of(open, [](const ShownCause* cause) { return cause->verdict != Verdict::kInconclusive; });
  if (judged && CanHarden(report.provenance)) {
    return {"let cellcheck work out the smallest change, and test it",
            CommandForWholeRun(open[0]->Lead(), "harden", flags)};
  }
  return {"apply the fixes, and run the checks again", CommandForWholeRun(open[0]->Lead(), "run", flags)};
}

Strings CodeSpans(const std::string& text) {
  Strings parts;
  size_t start = 0;
  for (size_t left = text.find('`'); left != std::string::npos; left = text.find('`', start)) {
    const size_t right = text.find('`', left + 1);
    if (right == std::string::npos || right == left + 1) break;
    Append(parts, {text.substr(start, left - start), text.substr(left + 1, right - left - 1)});
    start = right + 1;
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::string AsSentence(std::string phrase) {
  if (phrase.empty()) return phrase;
  phrase[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(phrase[0])));
  return phrase.ends_with('.') ? phrase : phrase + ".";
}

}  // namespace cellcheck
