// Turns one cell's frames into an Attempt for each task. Frames may be forged, repeated, out of order or missing.
#pragma once

#include <optional>
#include <vector>

#include "suites/engine/evidence.h"

namespace cellcheck {

class Transcript {
 public:
  explicit Transcript(size_t tasks) : attempts_(tasks) {}

  // The task that a `result`, `progress` or `callback` frame is about, if there is such a task.
  std::optional<size_t> TaskOf(const Record& frame) const;
  void TakeResult(size_t task, const Record& frame);
  void TakeProgress(size_t task, const Record& frame);

  const Attempt& Of(size_t task) const { return attempts_.at(task); }

 private:
  std::vector<Attempt> attempts_;
};

}  // namespace cellcheck
