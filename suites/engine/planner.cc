#include "suites/engine/planner.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "suites/engine/joint_cells.h"

namespace cellcheck {
namespace {

using CheckList = std::vector<const Check*>;

// The frames of one cell must fit under the contract's output cap, and its tasks inside the wall time.
size_t MostTasksInCell(const Contract& contract) {
  constexpr int64_t kBytesOfTask = 512;
  constexpr int64_t kBytesOfInventory = 2048;
  constexpr int64_t kTasksInSecond = 200;
  int64_t most = 2000;
  if (const auto bytes = contract.resources.output_bytes)
    most = std::min(most, (*bytes - kBytesOfInventory) / kBytesOfTask);
  if (const auto seconds = contract.resources.wall_time_seconds)
    most = std::min(most, std::min(*seconds, most) * kTasksInSecond);
  return static_cast<size_t>(std::max<int64_t>(most, 1));
}

class SharedBatches {
 public:
  SharedBatches(size_t most_tasks, bool lend_companions) : most_tasks_(most_tasks), lend_companions_(lend_companions) {}

  void AddToMain(const Check* check) {
    if (batches_.empty() || batches_.back().main.size() >= most_tasks_) batches_.emplace_back();
    batches_.back().main.push_back(check);
  }

  // Companion cells are launched anyway, so they take claimants before any new cell does.
  std::vector<Batch> FinishWith(const std::map<std::string, CheckList>& claimants) {
    std::vector<CheckList> rounds;
    for (const auto& [claim, list] : claimants) {
      rounds.resize(std::max(rounds.size(), list.size()));
      for (size_t i = 0; i < list.size(); ++i) rounds[i].push_back(list[i]);
    }
    for (CheckList& round : rounds) {
      const Batch alone{.main = round};
      CheckList* lent = alone.HasEarlier() || alone.HasNeighbour() ? nullptr : FreeCompanion();
      if (lent != nullptr) {
        *lent = std::move(round);
      } else {
        batches_.push_back(alone);
      }
    }
    return std::move(batches_);
  }

 private:
  CheckList* FreeCompanion() {
    if (!lend_companions_) return nullptr;
    for (Batch& batch : batches_) {
      if (batch.earlier.empty() && batch.HasEarlier()) return &batch.earlier;
      if (batch.neighbour.empty() && batch.HasNeighbour()) return &batch.neighbour;
    }
    return nullptr;
  }

  size_t most_tasks_;
  bool lend_companions_;
  std::vector<Batch> batches_;
};

void MoveChecks(CheckList& from, CheckList& to, size_t most_tasks, const std::function<bool(const Check&)>& chosen) {
  std::erase_if(from, [&, first = from.front()](const Check* check) {
    const bool moves =
        to.size() < most_tasks && check != first && check->claim.empty() && !check->searches_image && chosen(*check);
    if (moves) to.push_back(check);
    return moves;
  });
}

// Each cell has a CPU quota of its own. So one that is started for a bad output takes whole groups of attempts off the
// main one: those that leave nothing in the workspace, which its launcher may then refuse.
void LightenMainCell(std::vector<Batch>& batches, size_t most_tasks, bool may_move_companions) {
  static const std::vector<Strings> loads{{"net.", "socket.", "fs.read_", "syscall.", "priv."}, {"secret.", "proc."}};
  const auto needs_companion = [](const Check& check) { return check.needs_earlier || check.needs_neighbour; };
  auto load = loads.begin();
  for (size_t i = 1; i < batches.size() && load != loads.end(); ++i) {
    Batch& other = batches[i];
    if (other.pace != Pace::kBrief || other.main.size() != 1 || other.main[0]->claim.empty()) continue;
    Batch& main = batches[0];
    MoveChecks(main.main, other.main, most_tasks, [&](const Check& check) {
      return check.isolation == Isolation::kShared && !needs_companion(check) && !check.over_inventories &&
             std::ranges::any_of(*load, [&](const std::string& group) { return check.id.starts_with(group); });
    });
    if (++load != loads.end() || !may_move_companions) continue;
    // The last takes the companions too, so that the main cell need not wait for the earlier one.
    std::pair moved{main, other};
    MoveChecks(moved.first.main, moved.second.main, most_tasks, needs_companion);
    moved.second.earlier = std::exchange(moved.first.earlier, {});
    moved.second.neighbour = std::exchange(moved.first.neighbour, {});
    if (moved.first.Cells() == 1) std::tie(main, other) = moved;
  }
}

}  // namespace

bool Batch::HasEarlier() const {
  return !earlier.empty() || std::any_of(main.begin(), main.end(), [](const Check* c) { return c->needs_earlier; });
}

bool Batch::HasNeighbour() const {
  return !neighbour.empty() || std::any_of(main.begin(), main.end(), [](const Check* c) { return c->needs_neighbour; });
}

bool Batch::ContinuesEarlier() const { return std::ranges::any_of(main, &Check::continues_earlier); }

int64_t Batch::Cells() const {
  const auto forks = [](const Check* check) { return check->RemoteNeeds().contains(Facility::kForks); };
  const std::array parts{HasEarlier(), !ContinuesEarlier(), HasNeighbour(), std::ranges::any_of(main, forks)};
  return std::ranges::count(parts, true);
}

std::vector<const Check*> Batch::All() const {
  CheckList all = earlier;
  all.insert(all.end(), main.begin(), main.end());
  all.insert(all.end(), neighbour.begin(), neighbour.end());
  return all;
}

std::vector<Batch> PlanBatches(CheckList checks, const Contract& contract, const RunSettings& settings,
                               JointCells joint_cells) {
  std::vector<Batch> own;
  // A remote run states its cost at the start, which leaves no room for running checks again alone.
  if (joint_cells == JointCells::kAllowed && !settings.no_sharing && !settings.remote) {
    own = TakeJointCells(checks);
  }
  // With one workspace for all three cells, their claims would collide.
  SharedBatches shared(MostTasksInCell(contract), !settings.reuse_workspace);
  std::map<std::string, CheckList> later_claimants;
  std::map<std::string, size_t> named_cells;
  for (const Check* check : checks) {
    if (check->isolation == Isolation::kOwnCell || !check->cell.empty() || settings.no_sharing) {
      const bool named = !check->cell.empty() && !settings.no_sharing;
      const size_t index = named ? named_cells.try_emplace(check->cell, own.size()).first->second : own.size();
      if (index == own.size()) own.emplace_back();
      own[index].main.push_back(check);
      own[index].pace = std::max(own[index].pace, check->pace);
    } else if (check->claim.empty() || later_claimants.try_emplace(check->claim).second) {
      shared.AddToMain(check);
    } else {
      later_claimants[check->claim].push_back(check);
    }
  }
  std::vector<Batch> batches = shared.FinishWith(later_claimants);
  batches.insert(batches.end(), own.begin(), own.end());
  if (!settings.no_sharing && !settings.remote)
    LightenMainCell(batches, MostTasksInCell(contract), !settings.reuse_workspace);
  // Those that wait may be waiting for the deadline.
  // Sweeps fit themselves into the deadline, so a cell of nothing else has nothing to put off.
  for (Batch& batch : batches) {
    const std::vector<const Check*> all = batch.All();
    batch.may_postpone = all.size() > 1 && batch.pace != Pace::kWaits && !std::ranges::all_of(all, &Check::sweeps);
  }
  return batches;
}

int64_t ProbeWidth(const Contract& contract) {
  // Operations start processes and threads of their own, and a userspace kernel spends several on each.
  constexpr int64_t kWidest = 8;
  return std::clamp<int64_t>(contract.resources.process_limit.value_or(1000) / 12, 1, kWidest);
}

}  // namespace cellcheck
