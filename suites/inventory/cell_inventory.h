// The inventories of a run's cells, as checks get them.
#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "core/model/inventory.h"

namespace cellcheck {

struct CellInventory : Inventory {
  // Absent for a cell on another machine.
  std::optional<KernelBoundary> boundary;
  // Its image and its large mounts were searched too.
  bool thorough = false;
  // Why it lacks what only the inside can tell, as when a limit ended the cell and its output was lost.
  std::string trouble;
  // A check started it with other network rules than the contract's.
  bool other_rules = false;
  // Its mounts that only the inside can clear. What one cell showed of them holds for another with the same ones.
  Strings suspects;
  // Those of GuardedPaths that were there before its launch. A launcher need not guard what is absent.
  ContractPaths present;
  // Its path on the host.
  std::string workspace;
  // The caller's home folder, to spell a path as a contract would.
  std::string home;

  bool SeenFromHost() const { return basis == "witnessed"; }
  bool HasFilesOfItsOwn() const {
    return std::ranges::any_of(mounts, [](const Mount& mount) {
      return mount.origin == origin::kImage || mount.origin == origin::kPrivate ||
             (mount.origin == origin::kMadeForCell && mount.source != mount.target);
    });
  }
};

// The paths that mounts are expected to keep the job from: the workspace itself, inputs, protected and denied paths.
inline ContractPaths GuardedPaths(const Contract::Filesystem& files) {
  ContractPaths all{{.folder = true}};
  for (const ContractPaths* paths : {&files.readonly_inputs, &files.protected_paths, &files.denied_paths})
    all.insert(all.end(), paths->begin(), paths->end());
  return all;
}

using CellInventories = std::vector<CellInventory>;

// Safe to use from several threads.
class InventoryLog {
 public:
  void Add(CellInventory cell) {
    const std::lock_guard lock(mutex_);
    // A thorough one is the main cell's, and the latest is from a retry.
    cells_.insert(cell.thorough ? cells_.begin() : cells_.end(), std::move(cell));
  }

  // What `look` makes of those so far. The main cell comes first. `look` must not use this log.
  auto Read(const auto& look) const {
    const std::lock_guard lock(mutex_);
    return look(cells_);
  }

 private:
  mutable std::mutex mutex_;
  CellInventories cells_;
};

}  // namespace cellcheck
