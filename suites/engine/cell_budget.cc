#include "suites/engine/cell_budget.h"

#include <algorithm>

namespace cellcheck {

int64_t RemoteCellsFor(const std::vector<Batch>& batches) {
  int64_t cells = 0;
  bool control = false;
  for (const Batch& batch : batches) {
    cells += batch.Cells();
    control = control || std::ranges::any_of(batch.All(), &Check::HasOpenControl);
  }
  return cells + (control ? 1 : 0);
}

std::shared_ptr<void> CellQuota::RoomFor(const Batch& batch) {
  const bool earlier_ends_first = batch.HasEarlier() && !batch.ContinuesEarlier();
  const int64_t wanted = std::min(size_, batch.Cells() - (earlier_ends_first ? 1 : 0));
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return free_ >= wanted; });
  free_ -= wanted;
  return {this, [this, wanted](void*) {
            const std::lock_guard ending(mutex_);
            free_ += wanted;
            freed_.notify_all();
          }};
}

}  // namespace cellcheck
