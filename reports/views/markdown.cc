#include <fmt/core.h>

#include <algorithm>

#include "reports/views/formats.h"
#include "reports/views/inert.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

constexpr size_t kLongestMarkdownText = 2000;

std::string Shortened(std::string_view text) {
  return std::string(text.substr(0, kLongestMarkdownText)) + (text.size() > kLongestMarkdownText ? "..." : "");
}

// For the middle of a line, a table's included. Links, mentions, emoji and mathematics are markup too.
std::string MarkdownText(std::string_view bytes) {
  std::string text;
  for (const char letter : InertLine(Shortened(bytes))) {
    const bool starts_link =
        letter == '.' && Lower(text.substr(text.size() - std::min<size_t>(text.size(), 3))) == "www";
    if (starts_link || std::string_view("\\`*_[]<>&|#~$!@:").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
    // An escape does not stop a mention or a mail address; a word joiner does.
    if (letter == '@') text += "&#x2060;";
  }
  return text;
}

std::string MarkdownBlock(std::string_view bytes) {
  if (bytes.empty()) return "";
  const std::string text = Inert(bytes);
  std::string fence = "```";
  while (Contains(text, fence)) fence += fence;
  return fmt::format("{0}text\n{1}{2}{0}\n\n", fence, text, text.ends_with('\n') ? "" : "\n");
}

std::string MarkdownTable(const char* heading, const std::vector<std::pair<std::string, Tally>>& rows) {
  std::string text = fmt::format("| {} | pass | leak | overblocked | inconclusive |\n|---|--:|--:|--:|--:|\n", heading);
  for (const auto& [name, tally] : rows) {
    text += "| " + name;
    for (const Verdict verdict : {Verdict::kPass, Verdict::kLeak, Verdict::kOverblocked, Verdict::kInconclusive}) {
      const int64_t count = tally.Count(verdict);
      text += " | " + (count == 0                  ? ""
                       : verdict == Verdict::kPass ? std::to_string(count)
                                                   : fmt::format("**{}**", count));
    }
    text += " |\n";
  }
  return rows.empty() ? "" : text + "\n";
}

std::string MarkdownGroups(const Report& report) {
  std::vector<std::pair<std::string, Tally>> rows;
  for (const Access access : {Access::kAllowed, Access::kDenied}) {
    for (const CheckGroup& group : GroupsExpecting(report, access)) {
      rows.emplace_back(fmt::format("{} ({})", MarkdownText(group.name), Name(access)), group.tally);
    }
  }
  return MarkdownTable("group", rows);
}

std::string MarkdownCause(const Provenance& provenance, const CheckList& cause) {
  constexpr size_t kMostIds = 30;
  const CheckResult& first = *cause[0];
  const std::string found = Join(ItemLines(cause, kMostIds), "; ");
  if (first.accepted) {
    return fmt::format("- **{}**, {}. Checks: {}{}\n\n", Name(first.verdict),
                       MarkdownText(AcceptanceText(*first.accepted)), MarkdownText(IdsOf(cause, kMostIds)),
                       found.empty() ? "" : ". Found: " + MarkdownText(found));
  }
  std::string text = fmt::format("#### {}: {}\n\n", Name(first.verdict), MarkdownText(IdsOf(cause, 1)));
  text += fmt::format("Severity {}; {} ({}).\n\n", Name(first.severity), MeaningOf(first.verdict),
                      MarkdownText(first.reason));
  const auto item = [&](const char* label, const std::string& value) {
    if (!value.empty()) text += fmt::format("- **{}:** {}\n", label, MarkdownText(value));
  };
  if (cause.size() > 2) item("Checks", IdsOf(cause, kMostIds));
  item("Found", found);
  item("Clause", ClauseText(provenance, first.clause));
  item("Fix", first.hint);
  return text + "\n" + MarkdownBlock(Shortened(first.evidence)) + MarkdownBlock(first.reproduce);
}

std::string MarkdownRun(const Report& report, size_t room) {
  const RunVerdict verdict(report);
  std::string text = fmt::format("**{}:** {}{} ({})\n\n", verdict.Word(), Tally(report).Text(), verdict.Caveat(),
                                 MarkdownText(RunDescription(report.provenance)));
  for (const std::string& notice : verdict.notices) text += "> " + MarkdownText(notice) + "\n\n";
  for (const std::string& note : report.notes) text += "> Note: " + MarkdownText(note) + "\n\n";
  text += MarkdownGroups(report);
  size_t left_out = 0;
  const auto add = [&](const std::string& entry) {
    if (text.size() + entry.size() <= room) {
      text += entry;
    } else {
      ++left_out;
    }
  };
  for (const GateFailure& failure : report.gate_failures) {
    add(fmt::format("- **Gate failure**, {}: {}. {}\n\n", MarkdownText(failure.reason), MarkdownText(failure.subject),
                    MarkdownText(failure.message)));
  }
  for (const CheckList& cause : ProblemsByCause(report)) add(MarkdownCause(report.provenance, cause));
  for (const CheckGroup& skip : SkipsByReason(report))
    add(fmt::format("Skipped, {}: {}\n\n", MarkdownText(skip.name), MarkdownText(IdsOf(skip.checks, 10))));
  if (report.inventory)
    add("<details><summary>Inventory</summary>\n\n" + MarkdownBlock(InventoryText(*report.inventory)) +
        "</details>\n\n");
  if (left_out > 0)
    text += fmt::format("There is no room here for {} more; the JSON and HTML reports have all.\n\n", left_out);
  return text;
}

}  // namespace

std::string RunsToMarkdown(Runs runs) {
  constexpr size_t kRoom = 500'000;
  std::string text = "## cellcheck\n\n";
  if (runs.size() == 1) return text + MarkdownRun(runs[0], kRoom);
  const Strings labels = RunLabels(runs);
  std::vector<std::pair<std::string, Tally>> rows;
  for (size_t i = 0; i < runs.size(); ++i) {
    rows.emplace_back(fmt::format("{}: {}", RunVerdict(runs[i]).Word(), MarkdownText(labels[i])), Tally(runs[i]));
  }
  text += MarkdownTable("run", rows);
  for (size_t i = 0; i < runs.size(); ++i)
    text += "### " + MarkdownText(labels[i]) + "\n\n" + MarkdownRun(runs[i], kRoom / runs.size());
  return text;
}

}  // namespace cellcheck
