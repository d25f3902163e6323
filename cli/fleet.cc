#include "cli/fleet.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/path.h"
#include "reports/gate/merge.h"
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

// A run that gave no report judged nothing, and the others' results are still worth having.
Report ReportOrExcuse(const RunRequest& request, const Result<std::string>& json) {
  Result<Report> report = json ? ParseReport(*json) : Failure(json.error());
  if (report) return std::move(*report);
  return {.provenance = {.backend = request.backend.name, .contract_file = request.contract_file},
          .notes = {report.error().message}};
}

std::vector<Report> PerformMatrix(const std::vector<RunRequest>& requests, const FleetSettings& fleet) {
  std::vector<Report> runs(requests.size());
  Workers workers;
  bool interrupted = false;
  for (size_t next = 0, done = 0; done < runs.size();) {
    if (next == runs.size() || workers.Count() >= static_cast<size_t>(fleet.jobs)) {
      workers.Await(interrupted ? -1 : fleet.interrupt);
      if (WaitReadable(fleet.interrupt, Clock::now()) && !std::exchange(interrupted, true)) workers.Signal(SIGTERM);
      continue;
    }
    const size_t index = next++;
    const auto perform = [&]() -> Result<std::string> {
      // The signal is blocked, and the inherited descriptor shows this process's own.
      if (interrupted) kill(getpid(), SIGTERM);
      return ReportToJson(TRY(PerformRepeats(requests[index], fleet, false)));
    };
    workers.Start(perform, [&, index](const Result<std::string>& json) {
      const Report& run = runs[index] = ReportOrExcuse(requests[index], json);
      Warn(fmt::format("run {} of {} done: {}: {}", ++done, runs.size(), RunDescription(run.provenance),
                       Tally(run).Text()));
    });
  }
  return runs;
}

}  // namespace

Result<std::vector<Report>> PerformRuns(const std::vector<RunRequest>& requests, const FleetSettings& fleet) {
  if (requests.size() == 1) return std::vector{TRY(PerformRepeats(requests[0], fleet, true))};
  // Bad input in the last run must not wait for the first to end.
  for (const RunRequest& request : requests) {
    const ResolvedRun run = TRY(ResolveRun(request));
    TRY(SelectChecks(CatalogueFor(run.spec, run.backend->Traits()), run.spec.selection));
  }
  return PerformMatrix(requests, fleet);
}

}  // namespace cellcheck
