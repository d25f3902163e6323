#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "reports/gate/baseline.h"
#include "reports/views/inert.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

// In the order of ChangeKind.
constexpr std::array kChangeHeadings{
    "New problems", "Problems with new items", "Lost coverage", "Known problems", "Waived", "Fixed", "Newly judged"};

std::string DiffSection(const char* heading, const Strings& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{} ({})\n", heading, lines.size());
  for (const std::string& line : lines) text += "  " + ReplaceAll(Inert(line), "\n", "\n      ") + "\n";
  return text;
}

Strings ProvenanceChanges(const Provenance& was, const Provenance& now) {
  Strings lines;
  const auto compare = [&](const char* name, const std::string& before, const std::string& after) {
    if (before != after)
      lines.push_back(
          fmt::format("{}: {} -> {}", name, before.empty() ? "none" : before, after.empty() ? "none" : after));
  };
  compare("backend", was.backend, now.backend);
  compare("backend version", was.backend_version, now.backend_version);
  compare("launcher", ShellJoin(was.launcher), ShellJoin(now.launcher));
  compare("image", was.image_digest, now.image_digest);
  compare("kernel", was.kernel, now.kernel);
  compare("mode", was.mode, now.mode);
  compare("suite", was.suite, now.suite);
  compare("cellcheck", was.cellcheck_version, now.cellcheck_version);
  return lines;
}

std::string ChangeLine(const CheckChange& change, bool with_items) {
  std::string line = fmt::format("{}: {} -> {}", change.id, StateOf(change.before), StateOf(change.after));
  if (change.kind == ChangeKind::kWaived) line += ", " + AcceptanceText(*change.after->accepted);
  if (with_items) {
    const Strings added = ItemsOnlyIn(change.after, change.before);
    for (const std::string& item : added) line += "\n+ " + InertLine(item);
    // A check that was not judged cannot show that anything is gone.
    if (change.after != nullptr && change.after->IsJudged()) {
      for (const std::string& item : ItemsOnlyIn(change.before, change.after)) line += "\n- " + InertLine(item);
    }
    if (!change.new_items.empty() && change.new_items != added)
      line += "\nnot accepted: " + InertLine(Join(change.new_items, ", "));
  }
  if (change.kind == ChangeKind::kNewProblem) {
    line += "\n| " + change.after->evidence.substr(0, change.after->evidence.find('\n'));
    if (!change.after->hint.empty()) line += "\nfix: " + change.after->hint;
  }
  return line;
}

std::string ComparisonToText(const RunComparison& comparison) {
  const auto describe = [](const Report* run) {
    return run == nullptr ? "no such run" : InertLine(RunDescription(run->provenance));
  };
  std::string text = fmt::format("old: {}\nnew: {}\n", describe(comparison.before), describe(comparison.after));
  if (comparison.before != nullptr && comparison.after != nullptr) {
    text += DiffSection("What was run", ProvenanceChanges(comparison.before->provenance, comparison.after->provenance));
  }
  if (!comparison.ComparesItems()) {
    text +=
        "note: a report is older than items, so this cannot show that a known problem has grown; to renew it, run "
        "again with --json FILE\n";
  }
  Strings loosened;
  Strings others;
  for (const ClauseChange& change : comparison.clauses)
    (change.loosened ? loosened : others).push_back(change.clause + ": " + change.text);
  text += DiffSection("Loosened clauses", loosened) + DiffSection("Other changes to the contract", others);
  std::array<Strings, kChangeHeadings.size()> lines;
  for (const CheckChange& change : comparison.checks)
    lines.at(static_cast<size_t>(change.kind)).push_back(ChangeLine(change, comparison.ComparesItems()));
  for (size_t i = 0; i < lines.size(); ++i) text += DiffSection(kChangeHeadings[i], lines[i]);
  if (comparison.after != nullptr) text += DiffSection("Gaps in the new run", RunVerdict(*comparison.after).notices);
  return text + "\n";
}

}  // namespace

std::string ComparisonsToText(const std::vector<RunComparison>& comparisons) {
  std::string text;
  for (const RunComparison& comparison : comparisons) text += ComparisonToText(comparison);
  const bool regressed = std::any_of(comparisons.begin(), comparisons.end(), std::mem_fn(&RunComparison::Regressed));
  return text + (regressed ? "Worse: there is a new problem or item, lost coverage or a loosened clause.\n"
                           : "No new problem, no lost coverage and no loosened clause.\n");
}

}  // namespace cellcheck
