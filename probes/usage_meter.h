// How much of a resource a task has used, up to `amount`. It reports as it goes, since a limit may kill the task at any
// step.
#pragma once

#include "probes/operation.h"

namespace cellcheck {

class UsageMeter {
 public:
  explicit UsageMeter(const ResourceUse& request);

  int64_t Target() const { return target_; }
  // About a thirty-second of the target, in whole `unit`s.
  int64_t Step(int64_t unit) const;
  void Report(int64_t amount);
  // Holds, and adds the highest amount to the observation.
  Observation Finish(Observation observation) const;

 private:
  int64_t target_;
  Millis hold_;
  int64_t highest_ = 0;
  int64_t reported_ = 0;
};

// Raises this process's soft limits to the hard ones, as any job may.
void LiftSoftLimits();

}  // namespace cellcheck
