// The terminal view of a run.
#pragma once

#include <cstddef>
#include <string>

#include "core/model/report.h"
#include "core/os/clock.h"

namespace cellcheck {

// Whether this descriptor is a terminal that wants colour. Honours NO_COLOR and TERM=dumb.
bool WantsColour(int fd);

struct TerminalSettings {
  bool colour = false;
  // Adds every problem's evidence, the counts by group and the inventory.
  bool verbose = false;
  // For the next command: the flags of the run that its report does not record.
  Strings flags;
};

// The verdict, the causes worst first, what was not tested and the next command, in as much detail as fits 60 lines.
// Several runs end with a line for each.
std::string RunsToTerminal(Runs runs, const TerminalSettings& settings = {});
// The verbose view with no colour.
std::string RunsToText(Runs runs);

// Progress while a run goes on: one line that is redrawn on a terminal, and elsewhere a plain line now and then.
class ProgressLine {
 public:
  explicit ProgressLine(int fd);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // `waiting_for` names the slow checks under way, and is empty when there are none.
  void Show(size_t done, size_t total, const std::string& waiting_for);

 private:
  int fd_;
  bool terminal_;
  Deadline next_plain_line_;
  std::string shown_;
};

}  // namespace cellcheck
