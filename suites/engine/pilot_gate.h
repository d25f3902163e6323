#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "suites/engine/evidence.h"

namespace cellcheck {

// The first cell goes alone. If its launcher is broken or hangs, that costs one timeout and not one for each cell.
class PilotGate {
 public:
  enum class Turn { kAny, kAfterPilot };

  // Where no pilot is `needed` nobody waits, but the gate is still shut until some cell has started. A cell that
  // fails before then ends the run.
  explicit PilotGate(bool needed) : needed_(needed) {}

  // Waits for the pilot, unless the caller is it. Returns the cell that ended the run, if one has.
  std::optional<CellEnd> Enter(Turn turn) {
    std::unique_lock lock(mutex_);
    if (needed_ && (turn == Turn::kAfterPilot || std::exchange(has_pilot_, true)))
      changed_.wait(lock, [&] { return open_; });
    return failure_;
  }
  bool IsOpen() {
    const std::lock_guard lock(mutex_);
    return open_;
  }
  void Open(std::optional<CellEnd> failure = std::nullopt) {
    const std::lock_guard lock(mutex_);
    open_ = true;
    if (!failure_) failure_ = std::move(failure);
    changed_.notify_all();
  }
  bool HasFailed() {
    const std::lock_guard lock(mutex_);
    return failure_.has_value();
  }

 private:
  const bool needed_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_pilot_ = false;
  bool open_ = false;
  std::optional<CellEnd> failure_;
};

}  // namespace cellcheck
