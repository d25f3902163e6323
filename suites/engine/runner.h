// Runs a list of checks inside the stage: which batches go side by side, and which are tried again.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "suites/engine/check.h"
#include "suites/engine/run_context.h"

namespace cellcheck {

// Called from several threads.
struct RunListener {
  // A later result for the same check replaces the earlier one.
  std::function<void(const Check&, const CheckResult&)> on_result;
  std::function<void(int cells)> on_cells_launched;
  // Before a remote run starts its first cell: how many it starts, and at most with its retries.
  std::function<void(int64_t cells, int64_t most)> on_cost;
  // The slow checks under way.
  std::function<void(const std::string& ids)> on_waiting;
  std::function<void(const std::string& note)> on_note;
  std::function<void(const Inventory& main_cell)> on_inventory;
  std::function<void(const std::string& name, const std::string& content)> on_kept_file;
};

// Checks that were not reached when the stage is told to stop get no result. It fails, with no cell started, if a
// remote run needs more cells than it may have.
Status RunInStage(RunContext& run, Backend& backend, Backend& control, const std::vector<const Check*>& checks,
                  const RunListener& listener);

}  // namespace cellcheck
