// Remote cells cost money, and an account may have only so many at once.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "suites/engine/planner.h"

namespace cellcheck {

// The cells that a remote run starts for these batches, with their control.
int64_t RemoteCellsFor(const std::vector<Batch>& batches);

// Safe to use from several threads.
class CellQuota {
 public:
  explicit CellQuota(std::optional<int64_t> at_once) : size_(at_once.value_or(INT32_MAX)), free_(size_) {}

  // Waits for room for all the cells that the batch has at once, since two that each held one could wait for ever.
  [[nodiscard]] std::shared_ptr<void> RoomFor(const Batch& batch);

 private:
  const int64_t size_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int64_t free_;
};

}  // namespace cellcheck
