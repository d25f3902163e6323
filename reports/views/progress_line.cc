#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "reports/views/inert.h"
#include "reports/views/terminal.h"

namespace cellcheck {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr Millis kBetweenPlainLines = 2s;

bool IsCapableTerminal(int fd) { return isatty(fd) == 1 && GetVariable("TERM") != "dumb"; }

size_t ColumnsOf(int fd) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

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
