// Takes one cell's inventory: from the host before the go-ahead, then from inside, and last what outlives the cell.
#pragma once

#include <vector>

#include "suites/engine/cell_run.h"
#include "suites/inventory/cell_inventory.h"
#include "suites/inventory/mount_origins.h"

namespace cellcheck {

class InventoryTaker {
 public:
  // Before the launch. It gives the launcher a decoy secret.
  InventoryTaker(CellFixture& fixture, bool thorough);

  // It points to this object.
  CellTask Task();

  // After the launcher has returned. A cell that never started, or that is not believed, adds nothing.
  void Finish(const Attempt& attempt, const CellEnd& end, InventoryLog& log);

 private:
  struct Look {
    CellInventory cell;
    std::vector<TracedMount> mounts;
  };

  Look EmptyLook(std::optional<KernelBoundary> boundary) const;
  Result<InventoryQuestions> LookFromHost(pid_t probe, Look& look) const;
  Status AddInsideView(const Attempt& attempt, Look& look) const;
  void AddPlaces(const InsideView& view, Look& look) const;

  CellFixture& fixture_;
  bool thorough_;
  ContractPaths present_;
  // A launcher may start the probe more than once.
  std::vector<Look> looks_;
};

}  // namespace cellcheck
