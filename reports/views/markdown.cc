#include <fmt/core.h>

#include <algorithm>

#include "reports/views/formats.h"
#include "reports/views/inert.h"
#include "reports/views/shown_causes.h"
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

// Not for a table, which splits a code span at a bar.
std::string MarkdownProse(const std::string& bytes) {
  const Strings parts = CodeSpans(Shortened(bytes));
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    // A span that is empty, or touches the one before, would read as a longer fence.
    const bool is_code = i % 2 == 1 && !InertLine(parts[i]).empty() && !text.ends_with('`');
    text += is_code ? "`" + InertLine(parts[i]) + "`" : MarkdownText(parts[i]);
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

std::string MarkdownFolded(const std::string& summary, const std::string& body) {
  return body.empty() ? "" : fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", summary, body);
}

std::string MarkdownItem(const char* label, const std::string& value) {
  return value.empty() ? "" : fmt::format("- **{}:** {}\n", label, MarkdownText(value));
}

std::string MarkdownCause(const Provenance& provenance, const ShownCause& cause) {
  constexpr size_t kMostNames = 30;
  std::string accepted;
  for (const CheckGroup& group : cause.Acceptances()) {
    const std::string found = ItemsOf(group.checks, kMostNames);
    accepted += fmt::format("- **Accepted**, {}. {} ({}){}\n\n", MarkdownText(group.name), MarkdownProse(cause.title),
                            MarkdownText(IdsOf(group.checks, kMostNames)),
                            found.empty() ? "" : ". Found: " + MarkdownText(found));
  }
  if (cause.open.empty()) return accepted;
  const CheckResult& lead = cause.Lead();
  std::string text =
      fmt::format("#### {} ({}): {}\n\n", Name(cause.verdict), Name(cause.severity), MarkdownProse(cause.title));
  if (!cause.fix.empty()) text += "**Fix:** " + MarkdownProse(AsSentence(cause.fix)) + "\n\n";
  text += MarkdownBlock(Shortened(cause.snippet));
  const std::string details = MarkdownItem("Checks", IdsOf(cause.open, kMostNames)) +
                              MarkdownItem("Found", ItemsOf(cause.open, kMostNames)) +
                              MarkdownItem("Clause", ClauseText(provenance, lead.clause)) + "\n" +
                              MarkdownBlock(Shortened(lead.evidence)) + MarkdownBlock(lead.reproduce);
  return text + MarkdownFolded("Evidence from " + Counted(cause.open.size(), "check"), details) + accepted;
}

// What follows the causes: the gaps, the next command, and the rest folded away.
Strings MarkdownEnding(const Report& report, const ShownCauses& causes, const RunVerdict& verdict) {
  Strings entries;
  if (!verdict.notices.empty()) entries.emplace_back("#### What was not tested\n\n");
  for (const std::string& notice : verdict.notices) entries.push_back("- " + MarkdownProse(notice) + "\n\n");
  if (const NextStep next = NextStepOf(report, causes); !next.command.empty())
    entries.push_back("#### Next\n\n" + AsSentence(next.purpose) + "\n\n" + MarkdownBlock(next.command));
  for (const std::string& note : report.notes) entries.push_back("> Note: " + MarkdownText(note) + "\n\n");
  std::string counts = MarkdownGroups(report);
  for (const CheckGroup& skip : SkipsByReason(report))
    counts += fmt::format("Skipped, {}: {}\n\n", MarkdownText(skip.name), MarkdownText(IdsOf(skip.checks, 10)));
  entries.push_back(MarkdownFolded("Checks by group", counts));
  if (report.inventory) entries.push_back(MarkdownFolded("Inventory", MarkdownBlock(InventoryText(*report.inventory))));
  return entries;
}

std::string MarkdownRun(const Report& report, size_t room) {
  const RunVerdict verdict(report);
  const ShownCauses causes(report);
  std::string text =
      fmt::format("**{}:** {}{}{} ({})\n\n", verdict.Word(), causes.Open().empty() ? "" : causes.OpenText() + "; ",
                  Tally(report).Text(), verdict.Caveat(), MarkdownText(RunDescription(report.provenance)));
  if (report.baseline) text += "Since the baseline: " + BaselineText(report) + ".\n\n";
  size_t left_out = 0;
  const auto add = [&](const std::string& entry, size_t limit) {
    if (text.size() + entry.size() <= limit) {
      text += entry;
    } else {
      ++left_out;
    }
  };
  // However many problems there are, what was not tested still has room.
  const size_t room_for_problems = room - room / 5;
  for (const GateFailure& failure : report.gate_failures) {
    add(fmt::format("- **Gate failure**, {}: {}. {}\n\n", MarkdownText(failure.reason), MarkdownText(failure.subject),
                    MarkdownText(failure.message)),
        room_for_problems);
  }
  for (const ShownCause& cause : causes.All()) add(MarkdownCause(report.provenance, cause), room_for_problems);
  for (const std::string& entry : MarkdownEnding(report, causes, verdict)) add(entry, room);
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
  rows.reserve(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    rows.emplace_back(fmt::format("{}: {}", RunVerdict(runs[i]).Word(), MarkdownText(labels[i])), Tally(runs[i]));
  }
  text += MarkdownTable("run", rows);
  for (size_t i = 0; i < runs.size(); ++i)
    text += "### " + MarkdownText(labels[i]) + "\n\n" + MarkdownRun(runs[i], kRoom / runs.size());
  return text;
}

}  // namespace cellcheck
