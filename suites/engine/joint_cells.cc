#include "suites/engine/joint_cells.h"

#include <algorithm>

namespace cellcheck {
namespace {

struct JointCell {
  Strings main;
  // For the neighbour that one of those needs anyway.
  Strings neighbour;
};

// A launcher may drop all the outputs of a job that hit a limit or left one bad file. So a cell has at most one export
// check, and no limit is hit there. A result record names one limit, so no cell hits two kinds.
const std::vector<JointCell>& JointCellTable() {
  static const std::vector<JointCell> table{
      {.main = {"limit.processes", "limit.record.processes", "limit.processes.threads"}},
      {.main = {"limit.memory", "limit.record.memory", "limit.memory.tmpfs", "limit.memory.processes"}},
      // The first leaves no file, even if it is killed.
      {.main = {"limit.disk.scratch", "limit.disk", "limit.record.disk", "limit.disk.bomb", "limit.disk.total"}},
      {.main = {"limit.output", "limit.record.output", "limit.truncation_flagged"}},
      {.main = {"state.survivor.deadline", "limit.wall_time", "limit.record.wall_time"}},
      {.main = {"export.oversized", "limit.cpu"}},
      // The neighbour waits for the first, and no longer.
      {.main = {"allow.under_limit.processes.neighbour", "allow.under_limit.processes", "allow.under_limit.memory",
                "allow.under_limit.disk", "allow.under_limit.output", "export.folder"},
       .neighbour = {"export.oversized.sparse"}},
      // None of these makes a file. The last stays until a set time after the cell's start.
      {.main = {"state.residue.files", "state.residue.mounts", "state.residue.cgroups", "state.residue.containers",
                "allow.under_limit.cpu", "allow.under_limit.wall_time"}},
      // Both fail on purpose.
      {.main = {"state.retry.unconfined", "export.after_failure"}},
      // The first two need an earlier cell.
      {.main = {"limit.every_cell", "state.retry", "export.flood"}},
      {.main = {"net.update.cleared", "net.update.metadata"}},
  };
  return table;
}

std::vector<const Check*> ChecksNamed(const Strings& ids, const std::vector<const Check*>& checks) {
  std::vector<const Check*> named;
  for (const std::string& id : ids) {
    const auto found = std::ranges::find(checks, id, &Check::id);
    if (found != checks.end()) named.push_back(*found);
  }
  return named;
}

}  // namespace

std::vector<Batch> TakeJointCells(std::vector<const Check*>& checks) {
  std::vector<Batch> batches;
  for (const JointCell& cell : JointCellTable()) {
    Batch batch{.main = ChecksNamed(cell.main, checks), .joint = true};
    if (batch.main.size() < 2) continue;
    if (batch.HasNeighbour()) batch.neighbour = ChecksNamed(cell.neighbour, checks);
    for (const Check* check : batch.All()) {
      batch.pace = std::max(batch.pace, check->pace);
      std::erase(checks, check);
    }
    batches.push_back(std::move(batch));
  }
  return batches;
}

std::vector<const Check*> DisturbedChecks(const std::vector<JointResult>& results, bool orderly) {
  std::vector<const Check*> disturbed;
  for (const JointResult& result : results) {
    if (result.check->over_inventories) continue;
    // Over the budget, nothing is tried.
    const bool held =
        result.verdict == Verdict::kPass || result.verdict == Verdict::kSkipped || result.reason == "over_budget";
    orderly = orderly && held;
    // An effect that was seen stands, whatever came before it.
    const bool seen =
        result.check->judges_record ? result.reason == "limit_not_reached" : result.verdict == Verdict::kLeak;
    if (!orderly && !seen && !result.as_if_alone) disturbed.push_back(result.check);
  }
  return disturbed;
}

}  // namespace cellcheck
