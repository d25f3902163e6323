#include "reports/views/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "reports/views/inert.h"
#include "reports/views/shown_causes.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

constexpr const char* kAnsiBold = "1";
constexpr const char* kAnsiFaint = "2";
constexpr const char* kAnsiRed = "1;31";
constexpr const char* kAnsiGreen = "32";
constexpr const char* kAnsiYellow = "1;33";

const char* AnsiOfStatus(int status) {
  if (status == kExitOk) return kAnsiGreen;
  return status == kExitProblem ? kAnsiRed : kAnsiYellow;
}

std::string InColour(bool colour, const char* style, std::string_view text) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", style, InertLine(text)) : InertLine(text);
}

int StatusOfChecks(const CheckList& checks) {
  int status = kExitOk;
  for (const CheckResult* check : checks) {
    if (check->IsOpenProblem() && check->verdict != Verdict::kInconclusive) return kExitProblem;
    if (check->IsOpenProblem()) status = kExitInconclusive;
  }
  return status;
}

// Where to wrap: at the last space within `room`. What stands in backticks is for copying, and stays whole if it can.
size_t EndOfLine(std::string_view text, size_t room) {
  if (text.size() <= room) return text.size();
  const size_t last = text.rfind(' ', room);
  if (last == std::string_view::npos) return std::min(text.find(' '), text.size());
  for (size_t end = last; end != std::string_view::npos && end > 0; end = text.rfind(' ', end - 1)) {
    if (std::ranges::count(text.substr(0, end), '`') % 2 == 0) return end;
  }
  return last;
}

// To its last whole sentence, or else word, or else letter.
std::string Abbreviated(const std::string& line, size_t room) {
  if (const size_t stop = line.rfind(". ", room - 1); stop != std::string::npos) return line.substr(0, stop + 1);
  size_t end = room - 4;
  if (const size_t space = line.rfind(' ', end); space != std::string::npos && space > end / 2) end = space;
  while (end > 0 && (static_cast<unsigned char>(line[end]) & 0xc0) == 0x80) --end;
  return line.substr(0, end) + " ...";
}

// How much is said of each cause.
enum class Detail { kEverything, kFull, kBrief, kFixOnly };

// One run as text.
class TerminalView {
 public:
  TerminalView(const Report& report, const TerminalSettings& settings)
      : report_(report), causes_(report), verdict_(report), settings_(settings) {}

  std::string Verbose() { return Render(Detail::kEverything, SIZE_MAX); }

  // In as much detail as fits a screen. It leaves a few of the 60 lines to the progress on standard error.
  std::string Abridged() {
    constexpr ptrdiff_t kMostLines = 56;
    constexpr size_t kMostCauses = 24;
    constexpr size_t kFewestCauses = 5;
    const auto fits = [](const std::string& text) { return std::ranges::count(text, '\n') <= kMostLines; };
    for (const Detail detail : {Detail::kFull, Detail::kBrief}) {
      if (fits(Render(detail, kMostCauses))) return text_;
    }
    size_t most = kMostCauses;
    while (!fits(Render(Detail::kFixOnly, most)) && most > kFewestCauses) --most;
    return text_;
  }

  std::string ClosingLine() const {
    std::string counts = Tally(report_).Text();
    if (!report_.gate_failures.empty()) counts += ", " + Counted(report_.gate_failures.size(), "gate failure");
    if (JudgedNothing(report_)) counts += "; nothing was judged";
    counts += verdict_.Caveat();
    if (report_.strict && verdict_.untested > 0) counts += ", which --strict forbids";
    return fmt::format("{}: {} ({}, {:.1f} s)\n", Painted(AnsiOfStatus(verdict_.Tone()), verdict_.Word()), counts,
                       Counted(static_cast<size_t>(report_.cells_launched), "cell"),
                       static_cast<double>(report_.duration_ms) / 1000);
  }

 private:
  static constexpr size_t kWidth = 110;
  static constexpr size_t kMostIds = 6;

  const std::string& Render(Detail detail, size_t most_causes) {
    detail_ = detail;
    text_ = Painted(kAnsiBold, "cellcheck: " + RunDescription(report_.provenance)) + "\n";
    if (!causes_.Open().empty()) {
      text_ += fmt::format("{}: {}{}\n", Painted(AnsiOfStatus(verdict_.Tone()), verdict_.Word()), causes_.OpenText(),
                           causes_.Open().size() > 1 ? ", worst first" : "");
    }
    if (report_.baseline) text_ += "Since the baseline: " + BaselineText(report_) + "\n";
    AddCauses(most_causes);
    for (const GateFailure& failure : report_.gate_failures) {
      text_ += fmt::format("\n{} {}: {}\n", Painted(kAnsiRed, "GATE"), Painted(kAnsiBold, failure.subject),
                           InertLine(failure.reason));
      AddWrapped("  ", failure.message);
    }
    if (ShowsEverything() || (causes_.Open().empty() && detail == Detail::kFull)) {
      AddOutcomes("Must be allowed", GroupsExpecting(report_, Access::kAllowed));
      AddOutcomes("Must be denied", GroupsExpecting(report_, Access::kDenied));
    }
    if (ShowsEverything()) AddSkipsAndInventory();
    AddGapsAndNotes();
    if (const NextStep next = NextStepOf(report_, causes_, settings_.flags); !next.command.empty())
      text_ += "\n" + Painted(kAnsiBold, "Next: ") + next.purpose + ":\n  " + InertLine(next.command) + "\n";
    text_ += "\n";
    if (!ShowsEverything() && !causes_.All().empty())
      text_ += Painted(kAnsiFaint, "--verbose shows every problem, and --report html=FILE writes a page.") + "\n";
    return text_ += ClosingLine();
  }

  bool ShowsEverything() const { return detail_ == Detail::kEverything; }

  std::string Painted(const char* style, std::string_view text) const {
    return InColour(settings_.colour, style, text);
  }

  // `label` starts the first line, and the others hang below the text. `style` paints the label, and bolds the rest.
  void AddWrapped(const std::string& label, std::string_view text, const char* style = nullptr) {
    std::string margin = style == nullptr ? label : Painted(style, label);
    for (const std::string& line : Split(text, '\n')) {
      for (std::string_view rest = line; !rest.empty(); margin.assign(label.size(), ' ')) {
        const size_t end = EndOfLine(rest, kWidth - std::min(label.size(), kWidth / 2));
        text_ += margin + (style == nullptr ? Inert(rest.substr(0, end)) : Painted(kAnsiBold, rest.substr(0, end)));
        text_ += "\n";
        rest.remove_prefix(std::min(end + 1, rest.size()));
      }
    }
  }

  void AddHeading(const char* heading) { text_ += "\n" + Painted(kAnsiBold, heading) + "\n"; }

  void AddOutcomes(const char* heading, const std::vector<CheckGroup>& groups) {
    if (!groups.empty()) AddHeading(heading);
    for (const CheckGroup& group : groups) {
      const auto by_adapter = std::ranges::count(group.checks, Enforcer::kAdapter, &CheckResult::enforced_by);
      text_ += fmt::format("  {:9} {}{}\n", InertLine(group.name),
                           Painted(AnsiOfStatus(StatusOfChecks(group.checks)), group.tally.Text()),
                           by_adapter > 0 ? fmt::format("; {} enforced by cellcheck's adapter", by_adapter) : "");
    }
  }

  void AddSkipsAndInventory() {
    const std::vector<CheckGroup> skips = SkipsByReason(report_);
    if (!skips.empty()) AddHeading("Skipped");
    for (const CheckGroup& skip : skips) AddWrapped("  " + InertLine(skip.name) + ": ", IdsOf(skip.checks, kMostIds));
    if (report_.inventory) text_ += "\n" + Inert(InventoryText(*report_.inventory));
  }

  void AddGapsAndNotes() {
    const bool roomy = detail_ <= Detail::kFull;
    Strings notes = report_.notes;
    const auto is_edit = [](const std::string& note) { return note.starts_with("--wrap: ") && note.ends_with(')'); };
    if (const size_t edits = roomy ? 0 : std::erase_if(notes, is_edit); edits > 0)
      notes.push_back("--wrap made " + Counted(edits, "edit") + " to run the probe; --verbose lists them");
    if (!notes.empty() || !verdict_.gaps.empty()) text_ += "\n";
    for (const UntestedClauses& gap : verdict_.gaps) AddWrapped("! ", gap.Text(roomy ? SIZE_MAX : kMostIds));
    for (const std::string& note : notes) AddWrapped("note: ", note);
  }

  // The start says what was tried, and the end of a launcher's output says why it failed.
  void AddEvidence(const std::string& evidence) {
    constexpr size_t kFirstLines = 3;
    constexpr size_t kLastLines = 7;
    constexpr size_t kLongestLine = 400;
    const Strings lines = Split(evidence, '\n');
    for (size_t i = 0; i < lines.size(); ++i) {
      if (i == kFirstLines && lines.size() > kFirstLines + kLastLines + 1) {
        i = lines.size() - kLastLines;
        text_ += "          " + Painted(kAnsiFaint, fmt::format("({} more lines in the JSON report)", i - kFirstLines));
        text_ += "\n";
      }
      text_ += "          | " + Inert(lines[i].substr(0, kLongestLine));
      text_ += lines[i].size() > kLongestLine ? "...\n" : "\n";
    }
  }

  void AddEvidenceOfEach(const CheckList& checks) {
    const size_t most_kinds = ShowsEverything() ? SIZE_MAX : 2;
    const std::vector<CheckGroup> kinds = ByEvidence(checks);
    CheckList others;
    for (size_t i = 0; i < kinds.size(); ++i) {
      if (i >= most_kinds) {
        others.insert(others.end(), kinds[i].checks.begin(), kinds[i].checks.end());
        continue;
      }
      const CheckResult& first = *kinds[i].checks[0];
      AddWrapped("  seen    ", fmt::format("{}: {}{}", IdsOf(kinds[i].checks, ShowsEverything() ? SIZE_MAX : 3),
                                           Name(first.verdict), first.IsJudged() ? "" : " (" + first.reason + ")"));
      AddEvidence(first.evidence);
    }
    AddWrapped("  also    ", IdsOf(others, kMostIds));
  }

  void AddItems(const CheckList& checks) {
    AddWrapped("  found   ", ItemsOf(checks, ShowsEverything() ? SIZE_MAX : 2 * kMostIds));
  }

  // One line, a whole one if any fits. A launcher says last why it failed.
  void AddGlimpse(const ShownCause& cause) {
    constexpr size_t kRoom = kWidth - 10;
    Strings lines = Split(cause.Lead().evidence, '\n');
    if (lines.empty()) return;
    if (!cause.Lead().IsJudged()) lines = {lines.back()};
    const auto whole = std::ranges::find_if(lines, [](const std::string& line) { return line.size() <= kRoom; });
    AddWrapped("  seen    ", whole != lines.end() ? *whole : Abbreviated(lines[0], kRoom));
  }

  void AddCause(const ShownCause& cause) {
    std::string label(cause.open.empty() ? "accepted" : cause.Label());
    if (!cause.open.empty()) label = Upper(label);
    AddWrapped(fmt::format("{:8}  ", label), fmt::format("{} ({})", cause.title, cause.Extent()),
               cause.open.empty() ? kAnsiFaint : AnsiOfStatus(StatusOfChecks(cause.open)));
    if (!cause.open.empty() || ShowsEverything()) {
      if (detail_ == Detail::kBrief) AddGlimpse(cause);
      if (detail_ <= Detail::kFull) {
        AddEvidenceOfEach(ShowsEverything() ? cause.checks : cause.open);
        AddItems(cause.open);
        if (cause.Lead().IsJudged()) AddWrapped("  clause  ", ClauseText(report_.provenance, cause.Lead().clause));
      }
      AddWrapped("  fix     ", cause.fix);
      if (detail_ <= Detail::kFull) AddCommands(cause);
    }
    for (const CheckGroup& group : cause.Acceptances()) {
      const bool whole = group.checks.size() == cause.checks.size();
      AddWrapped("          ",
                 (whole ? "" : IdsOf(group.checks, ShowsEverything() ? SIZE_MAX : 3) + ": ") + group.name);
      if (ShowsEverything()) AddItems(group.checks);
    }
  }

  // They are for copying, so they are never wrapped.
  void AddCommands(const ShownCause& cause) {
    if (!Contains(cause.fix, cause.snippet)) {
      for (const std::string& line : Split(cause.snippet, '\n')) text_ += "            " + Inert(line) + "\n";
    }
    if (!cause.Lead().reproduce.empty()) text_ += "  again   " + Painted(kAnsiFaint, cause.Lead().reproduce) + "\n";
  }

  void AddCauses(size_t most) {
    const std::vector<ShownCause>& all = causes_.All();
    for (size_t i = 0; i < std::min(most, all.size()); ++i) {
      const bool follows_a_short_one = i > 0 && (detail_ == Detail::kFixOnly || all[i - 1].open.empty());
      if (!follows_a_short_one || ShowsEverything()) text_ += "\n";
      AddCause(all[i]);
    }
    if (all.size() > most) text_ += Painted(kAnsiBold, "And " + Counted(all.size() - most, "more cause")) + "\n";
  }

  const Report& report_;
  ShownCauses causes_;
  RunVerdict verdict_;
  const TerminalSettings& settings_;
  Detail detail_ = Detail::kFull;
  std::string text_;
};

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr Millis kBetweenPlainLines = 15s;

bool IsCapableTerminal(int fd) { return isatty(fd) == 1 && GetVariable("TERM") != "dumb"; }

size_t ColumnsOf(int fd) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string RunsToTerminal(Runs runs, const TerminalSettings& settings) {
  const Strings labels = RunLabels(runs);
  size_t width = 0;
  for (const std::string& label : labels) width = std::max(width, label.size());
  std::string text;
  std::string table = InColour(settings.colour, kAnsiBold, Counted(runs.size(), "run")) + "\n";
  for (size_t i = 0; i < runs.size(); ++i) {
    TerminalView view(runs[i], settings);
    text += (settings.verbose ? view.Verbose() : view.Abridged()) + (runs.size() > 1 ? "\n" : "");
    table += fmt::format("  {:{}}  {}", InertLine(labels[i]), width, view.ClosingLine());
    if (const std::string odd = HowNodesDiffer(runs[0], runs[i]); !odd.empty())
      table += "    " + InColour(settings.colour, kAnsiYellow, odd) + "\n";
  }
  return runs.size() == 1 ? text : text + table;
}

std::string RunsToText(Runs runs) { return RunsToTerminal(runs, {.verbose = true}); }

bool WantsColour(int fd) { return IsCapableTerminal(fd) && !GetVariable("NO_COLOR"); }

ProgressLine::ProgressLine(int fd)
    : fd_(fd), terminal_(IsCapableTerminal(fd)), next_plain_line_(After(kBetweenPlainLines)) {}

ProgressLine::~ProgressLine() {
  if (terminal_ && !shown_.empty()) IgnoreFailure(WriteAll(fd_, kEraseLine));
}

void ProgressLine::Show(size_t done, size_t total, const std::string& waiting_for) {
  std::string line = fmt::format("{} of {} checks", done, total);
  if (!waiting_for.empty()) line += ", waiting for " + InertLine(waiting_for);
  if (terminal_) {
    // A line that wraps cannot be drawn over.
    if (line != shown_) IgnoreFailure(WriteAll(fd_, std::string(kEraseLine) + line.substr(0, ColumnsOf(fd_) - 1)));
    shown_ = line;
  } else if (!waiting_for.empty() && waiting_for != shown_ && Passed(next_plain_line_)) {
    next_plain_line_ = After(kBetweenPlainLines);
    IgnoreFailure(WriteAll(fd_, "cellcheck: " + line + "\n"));
    shown_ = waiting_for;
  }
}

}  // namespace cellcheck
