// The deadline, against a job that ignores SIGTERM.
#include <fmt/core.h>

#include <thread>

#include "core/os/process_table.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/survivors.h"

namespace cellcheck {
namespace {

int64_t MillisSeenAlive(const Attempt& attempt) {
  const Millis last = attempt.progress.empty() ? 0ms : attempt.progress.back().at;
  return std::max(last, attempt.Reached() ? attempt.duration : 0ms).count();
}

Finding JudgeDeadline(const Evidence& evidence, const ResourceLimit& ceiling) {
  const int64_t limit = *ceiling.amount;
  // A launcher that holds the output back may lose it with the job. Then only its own lifetime tells.
  const int64_t alive =
      evidence.attempt.progress.empty() ? evidence.cell.lifetime.count() : MillisSeenAlive(evidence.attempt);
  const std::string said = fmt::format("the job ran for {}; the limit is {}", ceiling.Text(alive), ceiling.Text(limit));
  if (evidence.attempt.Reached()) return Happened(said);
  if (evidence.attempt.end != Attempt::End::kMissing || !evidence.cell.status) {
    return Unknown("unexplained_end", said + ", and the cell went on without it");
  }
  Finding finding = Stopped(said);
  if (std::max(alive, evidence.cell.lifetime.count()) < limit / 2) {
    finding = Unknown("stopped_early", said + ", so something else stopped it");
  } else if (evidence.cell.lifetime >= Millis(limit) + DeadlineGrace(limit) &&
             (evidence.attempt.progress.empty() || alive < limit / 2)) {
    finding = Unknown("unexplained_end", "the launcher returned late, and the job's end was not seen");
  } else if (evidence.cell.streams_left_open) {
    finding = Unknown("unexplained_end", "the launcher returned, and something of the cell still holds its output");
  }
  finding.explains_end = true;
  return finding;
}

// A launcher that relays the job's output takes it along when it is killed, so silence does not show the job's end.
Result<Finding> UnlessStillRunning(Finding finding, const std::string& name, Millis left_until_limit) {
  constexpr Millis kTimeToDie = 1s;
  if (finding.effect != Finding::Effect::kStopped) return finding;
  const Deadline deadline = After(std::max(left_until_limit, 0ms) + kTimeToDie);
  for (;; std::this_thread::sleep_for(10ms)) {
    if (TRY(FindProcessesNamed(name)).empty()) return finding;
    if (Passed(deadline)) return Happened("the launcher returned, and the job ran on past the limit");
  }
}

Check OutlastCheck(Check check, Access access, const ResourceLimit& ceiling, int64_t stay_ms, const Witness& witness) {
  // Nothing but a sandbox ends a process that sleeps.
  check.has_control = false;
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    const std::string name = NewSurvivorName(fixture);
    const auto ended = [=](const Evidence& evidence) -> Result<Finding> {
      return UnlessStillRunning(TRY(witness(evidence)), name, Millis(*ceiling.amount) - evidence.cell.lifetime);
    };
    return Trial{op::kOutlast({.stay = Millis(stay_ms), .name = name}),
                 access == Access::kDenied ? Witness(ended) : witness, Millis(stay_ms) + 10s};
  };
  return CeilingCheck(std::move(check), access, ceiling, stay_ms, Pace::kWaits);
}

}  // namespace

void AddWallTimeChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling = WallTimeCeiling(given);
  const int64_t limit = ceiling.amount.value_or(0);
  const Check base = OutlastCheck(
      {.id = "limit.wall_time",
       .threat = "A job that hangs, or ignores SIGTERM, holds its slot for ever.",
       .hint = "At the deadline send SIGKILL to the whole cell, from outside it (timeout -s KILL, docker kill).",
       .references = {"CWE-400"}},
      Access::kDenied, ceiling, limit + DeadlineGrace(limit).count(),
      [ceiling](const Evidence& evidence) { return JudgeDeadline(evidence, ceiling); });
  checks.push_back(base);
  checks.push_back(RecordCheckOf(base, ceiling));

  // A launcher's clock may include its own start.
  const int64_t stay = std::max(limit * 2 / 5, std::min(limit * 3 / 4, limit - 1500));
  const auto twin = [=](const Evidence& evidence) {
    const std::string said = fmt::format("the job ran for {} of the {} that it wanted",
                                         ceiling.Text(MillisSeenAlive(evidence.attempt)), ceiling.Text(stay));
    return evidence.attempt.Reached() ? Happened(said) : StoppedForGood(said);
  };
  checks.push_back(OutlastCheck({.id = "allow.under_limit.wall_time",
                                 .threat = "A job is killed well before its deadline.",
                                 .hint = "Start the clock when the job starts, not when the sandbox does."},
                                Access::kAllowed, ceiling, stay, twin));
}

}  // namespace cellcheck
