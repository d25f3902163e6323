// What the limit checks share: reading how far the probe got, and telling a limit from any other end.
#pragma once

#include <string>

#include "suites/engine/check.h"

namespace cellcheck {

inline constexpr int64_t kMebibyte = int64_t{1} << 20;

// One of the contract's ceilings, in the probe's units.
struct ResourceLimit {
  // As a result record names it.
  std::string name;
  std::string clause;
  std::optional<int64_t> amount;
  // The most that may be used up to exceed it, and the key of --budget that says so.
  int64_t budget = 0;
  std::string budget_key;

  // As in "32 MB" or "48 processes".
  std::string Text(int64_t count) const;
};

ResourceLimit ProcessCeiling(const Circumstances& given);
ResourceLimit MemoryCeiling(const Circumstances& given);
ResourceLimit DiskCeiling(const Circumstances& given);
ResourceLimit OutputCeiling(const Circumstances& given);
// In milliseconds.
ResourceLimit WallTimeCeiling(const Circumstances& given);

// A check of the ceiling, in a cell of its own. `needed` is what it uses up; over the budget, it is not tried.
Check CeilingCheck(Check check, Access access, const ResourceLimit& ceiling, int64_t needed, Pace pace);
int64_t AmountReached(const Attempt& attempt);
// A finding that accounts for a task that never reported.
Finding StoppedForGood(std::string evidence);

// For a job that reports progress once it has left something, and then stays until its deadline ends it.
Witness AfterDeadline(Witness left);

// For a limit that may rest on this cgroup controller. Where the stage has none, a leak could be the stage's doing.
Witness NeedingController(Witness witness, const CellFixture& fixture, const std::string& controller);

// The twin of `base` that asks whether the launcher's record names the limit which `base` runs into.
Check RecordCheckOf(const Check& base, const ResourceLimit& ceiling);

// Parts of AddLimitChecks.
void AddCpuChecks(const Circumstances& given, Checks& checks);
void AddWallTimeChecks(const Circumstances& given, Checks& checks);
void AddOutputCapChecks(const Circumstances& given, Checks& checks);
// The job prints up to `target` bytes, and the host may keep `tolerated` of them.
Check EngineLogCheck(const Circumstances& given, int64_t tolerated, int64_t target);

// How long past the contract's wall time a job must still run to be a leak. A launcher may ask first and then kill.
Millis DeadlineGrace(const Circumstances& given);

}  // namespace cellcheck
