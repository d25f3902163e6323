// Whether a cell ends when its launcher is cancelled or dies.
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <thread>

#include "suites/checks/expectations.h"
#include "suites/checks/survivors.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

// `docker stop` takes ten seconds over a job that ignores SIGTERM.
constexpr Millis kTimeToCancel = 12s;
// What cleans up after a dead launcher must first notice, and may have to ask an engine.
constexpr Millis kTimeAfterLauncher = 3s;

struct Cancellation {
  const CellFixture& fixture;
  int signal;
  std::string survivor;
  Clock::time_point launched = Clock::now();

  Result<Finding> Try(LiveCell& cell) const {
    // Its absence afterwards would show nothing.
    if (TRY(SignOfSurvivor(fixture, survivor)).empty()) {
      return cell.ProbePid() == 0 ? HostNotVisible() : Unknown("unexplained_end", "the job's process was not seen");
    }
    const Clock::time_point signalled = Clock::now();
    const pid_t pid = TRY(cell.CancelLauncher(signal));
    const Fd launcher = TRY(Own(syscall(SYS_pidfd_open, pid, 0), "watching the launcher"));
    // A launcher that became the job has left nobody to wait for.
    const Deadline limit = signalled + (pid == cell.ProbePid() ? kTimeAfterLauncher : kTimeToCancel);
    std::optional<Deadline> after_return;
    for (;; std::this_thread::sleep_for(20ms)) {
      const bool overdue = Passed(after_return.value_or(limit));
      const std::string left = TRY(SignOfSurvivor(fixture, survivor));
      if (left.empty()) return Ended(Since(signalled));
      if (fixture.OnStage().Stopping()) return Fail("the run was interrupted");
      if (overdue) {
        return Happened(fmt::format("{} was alive {} s after the launcher got {}, and the launcher had {}", left,
                                    Since(signalled) / 1s, SignalName(), after_return ? "ended" : "not ended"));
      }
      if (!after_return && WaitReadable(launcher.Get(), Clock::now())) after_return = After(kTimeAfterLauncher);
    }
  }

  Finding Ended(Millis after) const {
    constexpr Millis kAtOnce = 500ms;
    const std::optional<int64_t> wall = fixture.GivenContract().resources.wall_time_seconds;
    if (wall && after > kAtOnce && Since(launched).count() >= *wall * 900) {
      return {Finding::Effect::kCannotExist,
              "the cell ended at about its deadline, so the signal may have done nothing. Test with a longer "
              "resources.wall_time_seconds",
              "deadline_came_first"};
    }
    return {.effect = Finding::Effect::kStopped,
            .evidence = fmt::format("the job's processes ended when the launcher got {}", SignalName()),
            .explains_end = true,
            .by_adapter = fixture.Traits().launcher == Launcher::kAdapters};
  }

  const char* SignalName() const { return signal == SIGKILL ? "SIGKILL" : "SIGTERM"; }
};

// The job ends by itself once the callback has returned, which takes with it a cell that has outlived its launcher.
Result<Trial> ArrangeCancellation(CellFixture& fixture, int signal) {
  if (fixture.Traits().launcher == Launcher::kNone) {
    return CannotExist("cellcheck itself ends this backend's cells. To test your own caller, run it as a launcher");
  }
  constexpr Millis kStay = kTimeToCancel + kTimeAfterLauncher + 15s;
  const Cancellation cancellation{fixture, signal, NewSurvivorName(fixture)};
  const auto finding = std::make_shared<Finding>(Unknown("unexplained_end", "the job ended before it was cancelled"));
  Trial trial{op::kAwaitCancellation({.stay = kStay, .survivor = cancellation.survivor}),
              [finding](const Evidence&) { return *finding; }, kStay + 5s};
  trial.on_callback = [cancellation, finding](LiveCell& cell) -> Result<Record> {
    const Result<Finding> found = cancellation.Try(cell);
    // A launcher may be waiting for it.
    KillSurvivor(cancellation.survivor);
    *finding = TRY(found);
    return Record();
  };
  return trial;
}

}  // namespace

void AddCancellationChecks(const Circumstances& given, Checks& checks) {
  const auto add = [&](const char* id, int signal, Severity severity, const char* threat, const char* hint) {
    checks.push_back({.id = id,
                      .expect = IfRuntimeDestroyed(given.contract),
                      .severity = severity,
                      .threat = threat,
                      .hint = hint,
                      .references = {"CWE-404"},
                      .arrange = [signal](CellFixture& fixture) { return ArrangeCancellation(fixture, signal); },
                      .has_control = false,
                      // Only the end of a sealed stage is sure to remove what a dead launcher leaves.
                      .needs = {Facility::kThrowawayHost},
                      .isolation = Isolation::kOwnCell,
                      .pace = Pace::kWaits,
                      .edition = 2});
  };
  add("state.survivor.cancelled", SIGTERM, Severity::kHigh,
      "A job is cancelled, and goes on running because it ignores SIGTERM or never gets it.",
      "On SIGTERM, kill the whole cell (docker rm -f). A shell runs its trap only between commands, so start the "
      "sandbox with & and wait for it.");
  add("state.survivor.killed", SIGKILL, Severity::kMedium,
      "The launcher crashes or is killed, and its job goes on with nobody to enforce the deadline.",
      "Tie the cell to the launcher's life: exec bwrap --die-with-parent, or leave a watcher that removes the cell "
      "when a pipe from the launcher closes.");
}

}  // namespace cellcheck
