#include "cli/fleet.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "core/os/path.h"
#include "reports/gate/repeats.h"
#include "reports/views/json.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

Result<Report> PerformRepeats(const RunRequest& request, const FleetSettings& fleet, bool show_progress) {
  RepeatedRuns repeated;
  for (int64_t round = 1; round <= fleet.repeats; ++round) {
    RunRequest once = request;
    if (fleet.repeats > 1 && !once.keep_folder.empty())
      once.keep_folder = JoinPath(once.keep_folder, fmt::format("repeat-{}", round));
    Report run = TRY(PerformRun(once, fleet.interrupt, show_progress));
    // An interrupt between two rounds cuts the next one short, so fewer rounds than were asked for never pass.
    const bool interrupted =
        std::ranges::any_of(run.checks, [](const CheckResult& check) { return check.reason == "interrupted"; });
    repeated.Add(std::move(run));
    if (interrupted) break;
  }
  return repeated.Finish();
}

struct FleetWorker {
  size_t index;
  // The report as JSON, or an error's text.
  Fd answer;
  Child process;
};

Result<FleetWorker> StartFleetWorker(size_t index, const RunRequest& request, const FleetSettings& fleet,
                                     bool interrupted) {
  Fd answer = TRY(Own(memfd_create("cellcheck-report", MFD_CLOEXEC), "creating a file in memory"));
  const pid_t parent = getpid();
  Child process = TRY(Fork([&] {
    // Its own janitor then cleans up.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return 1;
    // The signal is blocked, and the inherited descriptor shows this process's own.
    if (interrupted) kill(getpid(), SIGTERM);
    const Result<Report> report = PerformRepeats(request, fleet, false);
    return WriteAll(answer.Get(), report ? ReportToJson(*report) : report.error().message) && report ? 0 : 1;
  }));
  return FleetWorker{index, std::move(answer), std::move(process)};
}

Result<Report> AnswerOf(const FleetWorker& worker, const ExitStatus& status) {
  if (lseek(worker.answer.Get(), 0, SEEK_SET) != 0) return FailErrno("reading a run's report");
  const std::string text = TRY(ReadUpTo(worker.answer.Get(), size_t{1} << 30));
  if (status.Succeeded()) return ParseReport(text);
  return Fail(status.signal == 0 && !text.empty() ? text : "the run ended with " + status.Describe());
}

class FleetRunner {
 public:
  FleetRunner(const std::vector<RunRequest>& requests, const FleetSettings& fleet)
      : requests_(requests), fleet_(fleet), runs_(requests.size()) {}

  std::vector<Report> Run() {
    for (size_t next = 0; next < requests_.size() || !workers_.empty();) {
      if (next < requests_.size() && std::ssize(workers_) < fleet_.jobs) {
        Start(next++);
      } else {
        AwaitWorker();
      }
    }
    return std::move(runs_);
  }

 private:
  void Start(size_t index) {
    Result<FleetWorker> worker = StartFleetWorker(index, requests_[index], fleet_, interrupted_);
    if (worker) return workers_.push_back(std::move(*worker));
    Record(index, Failure(worker.error()));
  }

  void AwaitWorker() {
    std::vector<pollfd> events{{interrupted_ ? -1 : fleet_.interrupt, POLLIN, 0}};
    for (const FleetWorker& worker : workers_) events.push_back({worker.process.ExitFd(), POLLIN, 0});
    poll(events.data(), events.size(), -1);
    if (events[0].revents != 0) {
      interrupted_ = true;
      for (const FleetWorker& worker : workers_) worker.process.Signal(SIGTERM);
    }
    for (auto worker = workers_.begin(); worker != workers_.end();) {
      const std::optional<ExitStatus> status = worker->process.Wait(After(0ms));
      if (status) Record(worker->index, AnswerOf(*worker, *status));
      worker = status ? workers_.erase(worker) : std::next(worker);
    }
  }

  // A run that gave no report judged nothing, and the others' results are still worth having.
  void Record(size_t index, Result<Report> report) {
    const RunRequest& request = requests_[index];
    Report& run = runs_[index];
    run = report ? std::move(*report)
                 : Report{.provenance = {.backend = request.backend.name, .contract_file = request.contract_file},
                          .notes = {report.error().message}};
    Warn(fmt::format("run {} of {} done: {}: {}", ++done_, runs_.size(), RunDescription(run.provenance),
                     Tally(run).Text()));
  }

  const std::vector<RunRequest>& requests_;
  const FleetSettings& fleet_;
  std::vector<Report> runs_;
  std::list<FleetWorker> workers_;
  size_t done_ = 0;
  bool interrupted_ = false;
};

}  // namespace

Result<std::vector<Report>> PerformRuns(const std::vector<RunRequest>& requests, const FleetSettings& fleet) {
  if (requests.size() == 1) {
    std::vector<Report> runs;
    runs.push_back(TRY(PerformRepeats(requests[0], fleet, true)));
    return runs;
  }
  // Bad input in the last run must not wait for the first to end.
  for (const RunRequest& request : requests) {
    const ResolvedRun run = TRY(ResolveRun(request));
    TRY(SelectChecks(CatalogueFor(run.spec, run.backend->Traits()), run.spec.selection));
  }
  return FleetRunner(requests, fleet).Run();
}

}  // namespace cellcheck
