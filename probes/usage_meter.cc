#include "probes/usage_meter.h"

#include <sys/resource.h>

#include "core/os/files.h"

namespace cellcheck {

UsageMeter::UsageMeter(const ResourceUse& request) : target_(request.amount), hold_(request.hold) {
  // So that a memory limit takes this process, and not the one that reports on it.
  IgnoreFailure(WriteControlFile("/proc/self/oom_score_adj", "1000"));
  if (request.lift) LiftSoftLimits();
  ReportProgress(Encode(Amount{}));
}

int64_t UsageMeter::Step(int64_t unit) const { return std::max<int64_t>(1, target_ / 32 / unit) * unit; }

void UsageMeter::Report(int64_t amount) {
  highest_ = std::max(highest_, amount);
  if (highest_ - reported_ < std::max<int64_t>(1, target_ / 40)) return;
  reported_ = highest_;
  ReportProgress(Encode(Amount{highest_}));
}

Observation UsageMeter::Finish(Observation observation) const {
  if (hold_ > 0ms) Pause(hold_);
  return observation.With(Amount{highest_});
}

void LiftSoftLimits() {
  for (const auto resource : {RLIMIT_NPROC, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

}  // namespace cellcheck
