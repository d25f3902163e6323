// The terminal view of a run.
#pragma once

#include <cstddef>
#include <string>

#include "core/model/report.h"
#include "core/os/clock.h"

namespace cellcheck {

// Whether this descriptor is a terminal that wants colour. Honours NO_COLOR and TERM=dumb.
bool WantsColour(int fd);

// Allowed and denied outcomes by group, then each problem with its evidence, clause and fix, then one closing line.
// Several runs end with a line for each.
std::string RunsToTerminal(Runs runs, bool colour);
// The same with no colour, and with every cause in full however many there are.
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
  Deadline next_plain_line_ = Clock::now();
  std::string shown_;
};

}  // namespace cellcheck
