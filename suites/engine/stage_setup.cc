#include "suites/engine/stage_setup.h"

#include <algorithm>
#include <ctime>
#include <thread>

#include "suites/network/witness_setup.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

// Files take their times from a coarse clock. Without this, a folder that the set-up has just made could seem to have
// been made for the first cell, which the inventory accepts.
void AwaitLaterFileTimes() {
  const auto now = [](clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::pair{time.tv_sec, time.tv_nsec};
  };
  for (const auto prepared = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC_COARSE) <= prepared;)
    std::this_thread::sleep_for(1ms);
}

}  // namespace

Status SetUpStage(RunContext& run) {
  TRY(While("starting the decoy world", StartDecoyWorld(run)));
  for (const std::string& folder : run.settings.covered_folders) TRY(run.stage.Files().Overlay(folder));
  if (!run.settings.stage_setup.empty()) TRY(run.stage.RunSetup(run.settings.stage_setup));
  return run.stage.VerifySeal();
}

Status PrepareBackend(RunContext& run, Backend& backend, const BackendContext& context) {
  TRY(While("the backend " + run.backend.name + " cannot be used", backend.Prepare(context)));
  run.backend = backend.Traits();
  run.facilities = FacilitiesOf(run.settings, run.backend);
  if (!run.settings.witness_url.empty()) MeetWitness(run, context.note);
  AwaitLaterFileTimes();
  return run.stage.VerifySeal();
}

FuseSize FuseSizeFor(const Contract& contract, const RunSettings& settings, const BackendTraits& backend) {
  constexpr int64_t kCellsAtOnce = 12;
  const auto within = [](const std::optional<int64_t>& limit, int64_t budget) {
    return std::min(limit.value_or(0), budget);
  };
  // Files in a tmpfs count as memory, so the disk limit does too.
  const int64_t exhausted_mb = std::max(within(contract.resources.memory_mb, settings.budget.memory_mb),
                                        within(contract.resources.disk_mb, settings.budget.disk_mb));
  return {.memory_mb = 2048 + 3 * exhausted_mb + kCellsAtOnce * backend.overhead_mb,
          .processes = 4096 + 2 * within(contract.resources.process_limit, settings.budget.processes)};
}

}  // namespace cellcheck
