// Runs one batch on one backend: arranges its trials, runs its cells in order, and asks the witnesses.
#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "suites/engine/cell_run.h"
#include "suites/engine/planner.h"
#include "suites/inventory/inventory_taker.h"

namespace cellcheck {

// All that one check came to on one backend.
struct TrialOutcome {
  Attempt attempt;
  // Shared by the checks of one cell. Never null.
  std::shared_ptr<const CellEnd> cell;
  Finding finding;
  // Why a decoy or a companion cell failed.
  std::string setup_error;
  bool companion_failed = false;
  // A cell ended before its deadline with a part of this check undone.
  bool postponed = false;
  // Its attempt was the only one that its cell made.
  bool as_if_alone = false;
};

using ControlRuns = std::map<const Check*, std::vector<ControlRun>>;
using KeptFiles = std::vector<std::pair<std::string, std::string>>;

class BatchRun {
 public:
  BatchRun(RunContext& run, Backend& backend, const Batch& batch, CellKind kind);
  ~BatchRun();

  // `on_start` is called from each cell whose probe is seen to start.
  void Run(const std::function<void()>& on_start);
  std::map<const Check*, TrialOutcome> AskWitnesses(const ControlRuns& controls);

  int CellsLaunched() const;
  // The first cell that never started, or that the watchdog had to end.
  std::optional<CellEnd> FailedCell() const;
  KeptFiles Keep(const std::map<const Check*, TrialOutcome>& outcomes) const;

 private:
  // Remote cells cannot wait for each other. So the neighbour's command ends first and its cell stays, and a second
  // command there shows that what it left was still in place when the main cell had looked.
  enum Role : size_t { kEarlier, kMain, kNeighbour, kNeighbourAgain, kRoles };
  struct Slot {
    std::unique_ptr<CellFixture> fixture;
    std::vector<CellTask> tasks;
    std::unique_ptr<CellRun> cell;

    std::optional<InventoryTaker> inventory;
    size_t inventory_task = 0;
  };
  struct Arranged {
    const Check* check;
    Role role;
    Result<Trial> trial;
    // Its task in each role's cell.
    std::array<std::optional<size_t>, kRoles> tasks{};
    // Under mutex_: the neighbour's part is in place; our own part is over.
    std::optional<Record> neighbour_ready;
    bool finished = false;
    // Under mutex_: why a look at the live cell failed.
    std::optional<Error> look_error;
  };

  Status MakeFixtures();
  bool Arrange(Arranged& arranged);
  void AddTask(Arranged& arranged, Role role, CellTask task);
  void AddEarlierTask(Arranged& arranged);
  void AddTasks(Arranged& arranged);
  bool ShareAttempt(Arranged& arranged);
  void LinkToNeighbour(Arranged& arranged, CellTask& ours);
  void AddLastLook(Role role);
  void AddInventory(Role role);
  void RunCell(Role role, const std::function<void()>& on_start);
  void RunInCellOf(Role role, Role before, const std::function<void()>& on_start);
  Result<Finding> AskWitness(const Arranged& arranged, const std::vector<ControlRun>& controls) const;
  Record NoteLook(Arranged& arranged, const Result<Record>& answer);
  void Change(const std::function<void()>& change);
  const Attempt& AttemptOf(const Arranged& arranged, Role role) const;
  bool WasOnlyAttempt(const Arranged& arranged) const;
  std::string CompanionError(const Arranged& arranged) const;

  RunContext& run_;
  Backend& backend_;
  const Batch& batch_;
  CellKind kind_;
  std::string trouble_;
  std::array<Slot, kRoles> slots_;
  std::vector<Arranged> arranged_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // One of the two cells that run side by side has ended, so neither may wait for the other.
  bool pair_broken_ = false;
};

}  // namespace cellcheck
