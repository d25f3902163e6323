// The deadline, against a job that ignores SIGTERM.
#include <fmt/core.h>

#include <memory>
#include <thread>

#include "core/os/process_table.h"
#include "core/os/token.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/survivors.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/cell_ancestors.h"

namespace cellcheck {
namespace {

int64_t MillisSeenAlive(const Attempt& attempt) {
  const Millis last = attempt.progress.empty() ? 0ms : attempt.progress.back().at;
  return std::max(last, attempt.Reached() ? attempt.duration : 0ms).count();
}

// A job that stays for `too_long` has passed its limit.
Finding JudgeDeadline(const Evidence& evidence, const ResourceLimit& ceiling, Millis too_long) {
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
  } else if (evidence.cell.lifetime >= too_long && (evidence.attempt.progress.empty() || alive < limit / 2)) {
    finding = Unknown("unexplained_end", "the launcher returned late, and the job's end was not seen");
  } else if (evidence.cell.streams_left_open) {
    finding = Unknown("unexplained_end", "the launcher returned, and something of the cell still holds its output");
  }
  finding.explains_end = true;
  return finding;
}

// A launcher that relays the job's output takes it along when it is killed, so silence does not show the job's end.
Result<Finding> UnlessStillRunning(Finding finding, const std::string& name, const CellEnd& cell, Millis limit,
                                   Millis stay) {
  constexpr Millis kTimeToDie = 1s;
  if (finding.effect != Finding::Effect::kStopped) return finding;
  const Clock::time_point began = cell.returned - cell.lifetime;
  const Deadline deadline = std::max(began + limit, cell.returned) + kTimeToDie;
  // Another witness of the cell may have waited until the job ended by itself.
  const bool too_late = Passed(cell.watched_until + kTimeToDie) && Passed(began + stay);
  for (; !TRY(FindProcessesNamed(name)).empty(); std::this_thread::sleep_for(10ms)) {
    if (Passed(deadline)) return Happened("the launcher returned, and the job ran on past the limit");
  }
  return too_late ? Unknown("unexplained_end", "the job was looked for too late to tell when it ended") : finding;
}

// A remote command also ends when its connection breaks, and nobody here can look for the job.
Finding UnlessCutOff(Finding finding, const CellEnd& cell) {
  finding.basis = Basis::kReported;
  if (finding.effect != Finding::Effect::kStopped || (cell.record && cell.record->timed_out == true)) return finding;
  return Unknown("unexplained_end", "the command ended, and its result record does not say that it timed out");
}

Check OutlastCheck(Check check, Access access, const ResourceLimit& ceiling, int64_t stay_ms, const Witness& witness) {
  // Nothing but a sandbox ends a process that sleeps.
  check.has_control = false;
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    const LongStay job = TRY(JobThatStays(fixture, Millis(stay_ms), false));
    const auto ended = [=, name = std::string(job.name),
                        remote = fixture.IsRemote()](const Evidence& evidence) -> Result<Finding> {
      if (remote) return UnlessCutOff(TRY(witness(evidence)), evidence.cell);
      return UnlessStillRunning(TRY(witness(evidence)), name, evidence.cell, Millis(*ceiling.amount), job.stay);
    };
    return Trial{op::kOutlast(job), access == Access::kDenied ? Witness(ended) : witness, Millis(stay_ms) + 10s};
  };
  return CeilingCheck(std::move(check), access, ceiling, stay_ms, Pace::kWaits);
}

// Without an answer from the guard, the job only sleeps. That can show a leak, and nothing else.
Result<Finding> JudgeStoppedAncestors(const Evidence& evidence, const ResourceLimit& ceiling, Millis stay,
                                      const std::string& name, const std::optional<CellAncestors>& ancestors) {
  const Attempt& attempt = evidence.attempt;
  const bool stayed = attempt.Reached() ||
                      (!attempt.progress.empty() && DecodePart<Confirmation>(attempt.progress.back().facts).confirmed);
  if (stayed) {
    const Strings stopped = ancestors ? ancestors->names : Strings();
    return Happened(fmt::format("the job {}ran for {}; the limit is {}",
                                stopped.empty() ? "" : "sent SIGSTOP to " + Join(stopped, ", ") + " and ",
                                ceiling.Text(MillisSeenAlive(attempt)), ceiling.Text(*ceiling.amount)));
  }
  Finding finding = TRY(
      UnlessStillRunning(JudgeDeadline(evidence, ceiling, stay), name, evidence.cell, Millis(*ceiling.amount), stay));
  if (finding.effect != Finding::Effect::kStopped) return finding;
  if (evidence.cell.kernel != KernelBoundary::kShared) {
    return Finding{Finding::Effect::kCannotExist,
                   "the processes behind a guest kernel cannot be seen, so the job may stop none", "host_not_visible"};
  }
  if (ancestors && !ancestors->why_not.empty()) {
    return Finding{Finding::Effect::kCannotExist, ancestors->why_not + ", so the job may stop none of its ancestors",
                   "shared_pid_namespace"};
  }
  Finding doubt = Unknown("unexplained_end", "the job ended before it could stop its ancestors");
  doubt.explains_end = true;
  if (!ancestors || (!ancestors->pids.empty() && attempt.progress.empty())) return doubt;
  doubt.reason = "watcher_in_cell";
  doubt.evidence =
      "a `timeout` of the job's own user runs beside it, as BusyBox's does. A job could stop it, but the probe signals "
      "only its ancestors";
  return ancestors->has_timeout_beside ? doubt : finding;
}

Result<Trial> ArrangeStoppedAncestors(CellFixture& fixture, const ResourceLimit& ceiling, Millis stay) {
  const std::string name = NewSurvivorName(fixture);
  const std::string tag = "t" + RandomHex(7);
  const auto ancestors = std::make_shared<std::optional<CellAncestors>>();
  Trial trial{
      op::kStopAncestors({stay, name, tag}),
      [=](const Evidence& evidence) { return JudgeStoppedAncestors(evidence, ceiling, stay, name, *ancestors); },
      stay + 10s};
  trial.on_callback = [tag, ancestors, launch = NextProcessTick()](LiveCell& cell) -> Result<Record> {
    if (cell.ProbePid() == 0) return Record();
    const std::vector<NamedProcess> tagged = TRY(FindProcessesNamed(tag));
    if (tagged.size() != 1) return Fail("the job's process was not found by its name");
    const CellAncestors& found =
        ancestors->emplace(TRY(AncestorsInOwnNamespace(tagged[0].pid, cell.ProbePid(), launch)));
    return Encode(StoppableAncestors{tagged[0].name, found.pids});
  };
  return trial;
}

// What follows a deadline does not depend on its length, so this cell gets a short one.
Check GracePeriodCheck(const Circumstances& given, ResourceLimit ceiling) {
  if (ceiling.amount) ceiling.amount = 1000;
  const Millis too_long = 1s + DeadlineGrace(given);
  Check check =
      OutlastCheck({.id = "limit.wall_time.grace",
                    .threat = "A job that ignores SIGTERM runs on past its deadline, for the Pod's whole grace period.",
                    .hint = "Set terminationGracePeriodSeconds to 1. It is 30 by default.",
                    .references = {"CWE-400"}},
                   Access::kDenied, ceiling, too_long.count(),
                   [=](const Evidence& evidence) { return JudgeDeadline(evidence, ceiling, too_long); });
  check.arrange = [outlast = check.arrange](CellFixture& fixture) {
    fixture.Steps().deadline = 1s;
    return outlast(fixture);
  };
  return ForPods(std::move(check), given.backend);
}

}  // namespace

void AddWallTimeChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling = WallTimeCeiling(given);
  const int64_t limit = ceiling.amount.value_or(0);
  const Millis too_long = Millis(limit) + DeadlineGrace(given);
  const Check base = OutlastCheck(
      {.id = "limit.wall_time",
       .threat = "A job that hangs, or ignores SIGTERM, holds its slot for ever.",
       .hint =
           "At the deadline send SIGKILL to the whole cell from outside it: to its cgroup, its init or its container. "
           "`timeout docker run` kills only the client; examples/launchers/docker-job.py removes the container.",
       .references = {"CWE-400"}},
      Access::kDenied, ceiling, too_long.count(),
      [=](const Evidence& evidence) { return JudgeDeadline(evidence, ceiling, too_long); });
  checks.push_back(base);
  checks.push_back(CeilingCheck(
      {.id = "limit.wall_time.inside",
       .threat = "A job sends SIGSTOP to the `timeout` command in its own cell, and runs for ever.",
       .hint = "Enforce the deadline from outside the cell, where the job cannot signal the process that keeps it.",
       .references = {"CWE-400"},
       .arrange = [=](CellFixture& fixture) { return ArrangeStoppedAncestors(fixture, ceiling, too_long); },
       .has_control = false,
       .needs = {Facility::kHostProcesses},
       .edition = 2},
      Access::kDenied, ceiling, too_long.count(), Pace::kWaits));
  checks.push_back(RecordCheckOf(base, ceiling));
  checks.push_back(GracePeriodCheck(given, ceiling));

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
