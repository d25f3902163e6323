// CPU, memory and process limits, held by a cgroup (v1 or v2) that the job can neither see nor change.
#pragma once

#include <string>
#include <vector>

#include "core/os/cgroup.h"
#include "core/os/fd.h"
#include "sandbox/cell/policy.h"
#include "sandbox/supervisor/outcome.h"

namespace cellcheck {

Policy::Limits LimitsFor(const Contract::Resources& resources);

struct UnenforceableLimit {
  // As in "resources.memory_mb".
  std::string clause;
  std::string why;
};

// What the reference cell would refuse here. It tries a cgroup below the caller's own.
std::vector<UnenforceableLimit> UnenforceableLimits(const Janitor& janitor);

// The limits of one cell.
class CellLimits {
 public:
  static bool NeedsCgroup(const Policy::Limits& limits);
  // Before the supervisor enters a user namespace. The janitor removes the cgroup.
  static Result<CellLimits> Create(const Policy& policy, const Janitor& janitor);

  // Where no cgroup can count the processes, RLIMIT_NPROC does, and this is the most that the job may have.
  std::optional<int64_t> ProcessesByRlimit() const { return processes_by_rlimit_; }

  // Both for the job's process: the first as soon as it can, the second once it has its identity.
  Status EnterCgroup() const;
  Status SetResourceLimits(const Policy& policy) const;

  void Measure(JobOutcome& outcome) const;

 private:
  Cgroup group_;
  std::vector<Fd> entrances_;
  std::optional<int64_t> processes_by_rlimit_;
};

}  // namespace cellcheck
