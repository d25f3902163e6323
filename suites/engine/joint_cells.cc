#include "suites/engine/joint_cells.h"

#include <algorithm>

namespace cellcheck {
namespace {

// A launcher may drop all the outputs of a job that hit a limit or left one bad file. So a cell has at most one export
// check, and no limit is hit there. A result record names one limit, so no cell hits two kinds.
const std::vector<Strings>& JointCellTable() {
  static const std::vector<Strings> table{
      {"limit.processes", "limit.record.processes", "limit.processes.threads"},
      {"limit.memory", "limit.record.memory", "limit.memory.tmpfs", "limit.memory.processes"},
      {"limit.disk", "limit.record.disk", "limit.disk.bomb", "limit.disk.scratch", "limit.disk.total"},
      {"limit.output", "limit.record.output", "limit.truncation_flagged"},
      {"state.survivor.deadline", "limit.wall_time", "limit.record.wall_time"},
      {"export.oversized", "limit.cpu"},
      // The neighbour waits for the first, and no longer.
      {"allow.under_limit.processes.neighbour", "allow.under_limit.processes", "allow.under_limit.memory",
       "allow.under_limit.disk", "allow.under_limit.output", "export.flood"},
      // None of these makes a file. The last stays until a set time after the cell's start.
      {"state.residue.files", "state.residue.mounts", "state.residue.cgroups", "state.residue.containers",
       "allow.under_limit.cpu", "allow.under_limit.wall_time"},
      // Both fail on purpose.
      {"state.retry.unconfined", "export.after_failure"},
      // The first two need an earlier cell.
      {"limit.every_cell", "state.retry", "export.oversized.sparse"},
      {"net.update.cleared", "net.update.metadata"},
  };
  return table;
}

}  // namespace

std::vector<std::vector<const Check*>> TakeJointCells(std::vector<const Check*>& checks) {
  std::vector<std::vector<const Check*>> cells;
  for (const Strings& ids : JointCellTable()) {
    std::vector<const Check*> cell;
    for (const std::string& id : ids) {
      const auto found = std::ranges::find(checks, id, &Check::id);
      if (found != checks.end()) cell.push_back(*found);
    }
    if (cell.size() < 2) continue;
    for (const Check* check : cell) std::erase(checks, check);
    cells.push_back(std::move(cell));
  }
  return cells;
}

std::vector<const Check*> DisturbedChecks(const std::vector<JointResult>& results, bool orderly) {
  std::vector<const Check*> disturbed;
  const auto held = [](const JointResult& result) {
    // Over the budget, nothing is tried.
    return result.verdict == Verdict::kPass || result.verdict == Verdict::kSkipped || result.reason == "over_budget";
  };
  for (const JointResult& result : results) {
    if (result.check->over_inventories) continue;
    // An effect that was seen stands, whatever came before it.
    const bool seen = result.verdict == Verdict::kLeak && !result.check->judges_record;
    orderly = orderly && held(result);
    if (!orderly && !seen) disturbed.push_back(result.check);
  }
  return disturbed;
}

}  // namespace cellcheck
