#include "reports/views/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "reports/views/inert.h"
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

int StatusOfChecks(const CheckList& checks) {
  int status = kExitOk;
  for (const CheckResult* check : checks) {
    if (check->IsOpenProblem() && check->verdict != Verdict::kInconclusive) return kExitProblem;
    if (check->IsOpenProblem()) status = kExitInconclusive;
  }
  return status;
}

class TerminalView {
 public:
  TerminalView(bool colour, bool abridged) : colour_(colour), abridged_(abridged) {}

  std::string Render(Runs runs) {
    for (const Report& run : runs) {
      AddRun(run);
      if (runs.size() > 1) text_ += "\n";
    }
    if (runs.size() != 1) AddMatrix(runs);
    return std::move(text_);
  }

 private:
  static constexpr size_t kWidth = 110;
  static constexpr size_t kMostIds = 6;

  void AddRun(const Report& report) {
    text_ += Painted(kAnsiBold, "cellcheck: " + RunDescription(report.provenance)) + "\n";
    for (const std::string& note : report.notes) AddWrapped("note: ", note);
    if (report.inventory && !abridged_) text_ += "\n" + Inert(InventoryText(*report.inventory));
    AddOutcomes("Must be allowed", GroupsExpecting(report, Access::kAllowed));
    AddOutcomes("Must be denied", GroupsExpecting(report, Access::kDenied));
    AddSkips(SkipsByReason(report));
    AddProblems(report);
    for (const GateFailure& failure : report.gate_failures) {
      text_ += "\n" + Painted(kAnsiRed, "GATE") + " " + Painted(kAnsiBold, failure.subject) + ": " +
               InertLine(failure.reason) + "\n";
      AddWrapped("  ", failure.message);
    }
    const RunVerdict verdict(report);
    text_ += "\n";
    for (const std::string& notice : verdict.notices) AddWrapped("! ", notice);
    text_ += ClosingLine(report, verdict) + "\n";
  }

  void AddMatrix(Runs runs) {
    const Strings labels = RunLabels(runs);
    size_t width = 0;
    for (const std::string& label : labels) width = std::max(width, label.size());

    text_ += Painted(kAnsiBold, Counted(runs.size(), "run")) + "\n";
    for (size_t i = 0; i < runs.size(); ++i) {
      text_ += fmt::format("  {:{}}  {}\n", InertLine(labels[i]), width, ClosingLine(runs[i], RunVerdict(runs[i])));
    }
  }

  std::string Painted(const char* style, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, InertLine(text)) : InertLine(text);
  }

  // `label` starts the first line, and the others hang below the text.
  void AddWrapped(const std::string& label, std::string_view text) {
    std::string margin = label;
    for (const std::string& line : Split(text, '\n')) {
      for (std::string_view rest = line; !rest.empty(); margin.assign(label.size(), ' ')) {
        const size_t room = kWidth - std::min(label.size(), kWidth / 2);
        size_t end = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
        if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
        text_ += margin + Inert(rest.substr(0, end)) + "\n";
        rest.remove_prefix(std::min(end + 1, rest.size()));
      }
    }
  }

  void AddOutcomes(const char* heading, const std::vector<CheckGroup>& groups) {
    if (!groups.empty()) text_ += "\n" + Painted(kAnsiBold, heading) + "\n";
    for (const CheckGroup& group : groups) {
      const auto by_adapter = std::count_if(group.checks.begin(), group.checks.end(), [](const CheckResult* check) {
        return check->enforced_by == Enforcer::kAdapter;
      });
      text_ += fmt::format("  {:9} {}{}\n", InertLine(group.name),
                           Painted(AnsiOfStatus(StatusOfChecks(group.checks)), group.tally.Text()),
                           by_adapter > 0 ? fmt::format("; {} enforced by cellcheck's adapter", by_adapter) : "");
    }
  }

  void AddSkips(const std::vector<CheckGroup>& skips) {
    if (!skips.empty()) text_ += "\n" + Painted(kAnsiBold, "Skipped") + "\n";
    for (const CheckGroup& skip : skips)
      AddWrapped("  " + InertLine(skip.name) + ": ", IdsOf(skip.checks, kMostIds / 2));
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
        text_ +=
            "    " + Painted(kAnsiFaint, fmt::format("({} more lines in the JSON report)", i - kFirstLines)) + "\n";
      }
      text_ += "    | " + Inert(lines[i].substr(0, kLongestLine)) + (lines[i].size() > kLongestLine ? "...\n" : "\n");
    }
  }

  void AddEvidenceOfEach(const CheckList& cause) {
    constexpr size_t kMostKinds = 3;
    const std::vector<CheckGroup> kinds = ByEvidence(cause);
    CheckList others;
    for (size_t i = 0; i < kinds.size(); ++i) {
      if (i >= kMostKinds && kinds.size() > kMostKinds + 1) {
        others.insert(others.end(), kinds[i].checks.begin(), kinds[i].checks.end());
        continue;
      }
      if (cause.size() > 1) AddWrapped("  ", IdsOf(kinds[i].checks, kMostIds));
      AddEvidence(kinds[i].checks[0]->evidence);
    }
    if (!others.empty()) AddWrapped("  also    ", IdsOf(others, 4 * kMostIds));
  }

  void AddItems(const CheckList& cause) {
    constexpr size_t kMostItems = 20;
    for (const std::string& line : ItemLines(cause, abridged_ ? kMostItems : SIZE_MAX)) AddWrapped("  found   ", line);
  }

  void AddCause(const Provenance& provenance, const CheckList& cause) {
    const CheckResult& first = *cause[0];
    std::string verdict(Name(first.verdict));
    if (!first.accepted) std::transform(verdict.begin(), verdict.end(), verdict.begin(), ::toupper);
    const bool doubt = first.verdict == Verdict::kInconclusive;
    text_ += fmt::format("\n{} {}: {} ({})\n",
                         Painted(first.accepted ? kAnsiFaint : AnsiOfStatus(StatusOfChecks(cause)), verdict),
                         Painted(kAnsiBold, cause.size() == 1 ? first.id : Counted(cause.size(), "check")),
                         MeaningOf(first.verdict), doubt ? InertLine(first.reason) : std::string(Name(first.severity)));
    if (first.accepted) {
      if (cause.size() > 1) AddWrapped("  ", IdsOf(cause, 4 * kMostIds));
      AddItems(cause);
      return AddWrapped("  ", AcceptanceText(*first.accepted));
    }
    AddEvidenceOfEach(cause);
    AddItems(cause);
    if (std::ranges::all_of(cause, [&](const CheckResult* check) { return check->clause == first.clause; })) {
      AddWrapped("  clause  ", ClauseText(provenance, first.clause));
    }
    AddWrapped("  fix     ", first.hint);
    if (!first.reproduce.empty()) text_ += "  again   " + Painted(kAnsiFaint, first.reproduce) + "\n";
  }

  // One missing wall fails dozens of checks, each with a fix of its own. Past a screenful or two, the gravest of each
  // group and clause stand for the others.
  void AddProblems(const Report& report) {
    constexpr size_t kMostInFull = 15;
    constexpr size_t kShownOfAKind = 2;
    const std::vector<CheckList> causes = ProblemsByCause(report);
    std::map<std::string, size_t> shown;
    std::map<std::string, CheckList> others;
    for (const CheckList& cause : causes) {
      const CheckResult& first = *cause[0];
      const std::string kind = fmt::format("{}, {} in {}", first.clause, Name(first.verdict), first.Group());
      const bool fits = !abridged_ || causes.size() <= kMostInFull || first.accepted || !first.IsJudged();
      if (fits || ++shown[kind] <= kShownOfAKind) {
        AddCause(report.provenance, cause);
      } else {
        others[kind].insert(others[kind].end(), cause.begin(), cause.end());
      }
    }
    if (others.empty()) return;
    text_ +=
        "\n" + Painted(kAnsiRed, "MORE") + " like those above; --only ID or --report text=FILE shows each in full\n";
    for (const auto& [kind, checks] : others) {
      text_ += "  " + Painted(kAnsiBold, kind) + "\n";
      AddWrapped("    ", IdsOf(checks, 10 * kMostIds));
    }
  }

  std::string ClosingLine(const Report& report, const RunVerdict& verdict) const {
    std::string counts = Tally(report).Text();
    if (!report.gate_failures.empty()) counts += ", " + Counted(report.gate_failures.size(), "gate failure");
    if (JudgedNothing(report)) counts += "; nothing was judged";
    counts += verdict.Caveat();
    if (report.strict && verdict.untested > 0) counts += ", which --strict forbids";
    return fmt::format("{}: {} ({}, {:.1f} s)", Painted(AnsiOfStatus(verdict.Tone()), verdict.Word()), counts,
                       Counted(static_cast<size_t>(report.cells_launched), "cell"),
                       static_cast<double>(report.duration_ms) / 1000);
  }

  bool colour_;
  bool abridged_;
  std::string text_;
};

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr Millis kBetweenPlainLines = 2s;

bool IsCapableTerminal(int fd) { return isatty(fd) == 1 && GetVariable("TERM") != "dumb"; }

size_t ColumnsOf(int fd) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string RunsToTerminal(Runs runs, bool colour) { return TerminalView(colour, true).Render(runs); }

std::string RunsToText(Runs runs) { return TerminalView(false, false).Render(runs); }

bool WantsColour(int fd) { return IsCapableTerminal(fd) && !GetVariable("NO_COLOR"); }

ProgressLine::ProgressLine(int fd) : fd_(fd), terminal_(IsCapableTerminal(fd)) {}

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
