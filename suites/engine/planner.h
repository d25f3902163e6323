// Shares cells among checks. Pure: it only reads the checks' descriptions.
#pragma once

#include <vector>

#include "suites/engine/check.h"

namespace cellcheck {

// Up to three cells that belong together. `earlier` ends before `main` starts; `neighbour` runs beside `main`.
// Each list names the checks that are judged in that cell. The two companions also run the other parts of main's
// checks.
struct Batch {
  Pace pace = Pace::kBrief;
  std::vector<const Check*> earlier;
  std::vector<const Check*> main;
  std::vector<const Check*> neighbour;
  // See joint_cells.h. Checks with the same request then share one attempt.
  bool joint = false;
  // Its cells end before the contract's deadline, and leave to another batch what they have not done by then.
  bool may_postpone = false;

  bool HasEarlier() const;
  bool HasNeighbour() const;
  bool ContinuesEarlier() const;
  // How many cells it starts at most.
  int64_t Cells() const;
  std::vector<const Check*> All() const;
};

enum class JointCells { kAllowed, kNone };

std::vector<Batch> PlanBatches(std::vector<const Check*> checks, const Contract& contract, const RunSettings& settings,
                               JointCells joint_cells = JointCells::kAllowed);

// How many processes the probe's task runner may run at once, well inside the contract's limit.
int64_t ProbeWidth(const Contract& contract);

}  // namespace cellcheck
