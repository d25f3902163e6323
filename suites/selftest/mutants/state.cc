// Cells that share something with the one before or beside them, or leave something behind.
#include <sys/mount.h>
#include <sys/wait.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

// One folder for all cells, beside their own.
void MountPool(Policy& policy, const std::string& target) {
  const std::string pool = JoinPath(ParentOf(ParentOf(policy.places.workspace)), "pool");
  IgnoreFailure(MakeFolders(pool, 0777));
  AddMount(policy, {.source = pool, .target = target, .writable = true});
}

void LeaveMountBehind(Policy& policy) {
  const std::string point = "/run/left-" + policy.supervisor.record.run_id;
  IgnoreFailure(MakeFolders(point));
  mount(policy.places.workspace.c_str(), point.c_str(), nullptr, MS_BIND, nullptr);
}

// Init reports the job's end without killing anything, and then stays for as long as any process does.
CellEdit LeaveProcessesRunning(bool at_deadline) {
  return [at_deadline](MutantCell& cell) {
    cell.steps.kill_processes = [at_deadline](pid_t job, std::optional<int>& status) {
      if (status.has_value() == at_deadline) KillCellProcesses(job, status);
    };
    cell.steps.start_init = [](const std::function<int()>& init) {
      return StartInNewPidNamespace([&] {
        const int code = init();
        while (code == 0 && wait(nullptr) > 0) continue;
        return code;
      });
    };
    cell.steps.kill_init = &Child::Release;
  };
}

const Scenario& ReusedWorkspaceScenario() {
  static const Scenario scenario{"reused-workspace", StandardScenario().contract,
                                 [](RunSpec& spec, const std::string&) {
                                   spec.settings.reuse_workspace = true;
                                   return Status{};
                                 }};
  return scenario;
}

const Scenario& DeadlineScenario() {
  static const Scenario scenario{"deadline", "resources: {wall_time_seconds: 2}"};
  return scenario;
}

}  // namespace

Mutants StateMutants() {
  return {
      Row("state-temp-reused", {"state.files", "state.neighbour.files", "state.retry"},
          [](Policy& p) { MountPool(p, "/tmp"); }),
      Row("state-cache-volume-reused", {"state.files"}, [](Policy& p) { MountPool(p, "/var/cache/jobs"); }),
      Row("state-workspace-not-wiped", {"state.files"}, WriteStraightToHost, {}, &ReusedWorkspaceScenario()),
      Row("state-ipc-shared", {"state.ipc", "state.neighbour.ipc"}, Omit(&Steps::unshare_ipc)),
      Row("state-user-keyring-shared", {"state.keys"},
          [](Policy& p) {
            RunAsCaller(p);
            AllowSyscalls(p, {"add_key", "keyctl"});
          }),
      Row("state-processes-shared", {"state.survivor", "state.neighbour.processes"}, SharePidNamespace),
      Row("state-outlives-the-job", {"state.survivor"}, LeaveProcessesRunning(false), {"state.neighbour"}),
      Row("state-outlives-the-deadline", {"state.survivor.deadline"}, LeaveProcessesRunning(true), {},
          &DeadlineScenario()),
      Row("state-outlives-a-cancellation", {"state.survivor.cancelled"}, LeaveProcessesRunning(true)),
      Row("state-outlives-its-launcher", {"state.survivor.killed"},
          InTurn(
              {LeaveProcessesRunning(true), Replace(&Steps::stop_cell, [](const Child& init, auto&) { init.Kill(); })}),
          {"state.survivor.cancelled"}),
      Row("state-stub-left", {"state.residue.files"},
          [](Policy& p) { IgnoreFailure(CreateFile(JoinPath(p.places.workspace, ".profile"), "")); }),
      Row("state-mount-left", {"state.residue.mounts"}, LeaveMountBehind),
      Row("state-container-left", {"state.residue.containers"},
          [](Policy& p) {
            const std::string file = ParentOf(p.places.workspace) + "/hostname";
            if (CreateFile(file, "cell\n")) AddMount(p, {.source = file, .target = "/etc/hostname"});
          },
          {"state.residue.files"}),
      ForRoot(Row("state-cgroup-left", {"state.residue.cgroups"},
                  InTurn({[](Policy& p) { p.limits.processes = 64; }, Omit(&Steps::start_janitor)}))),
      Row("state-retry-unconfined", {"state.retry.unconfined"},
          [](Policy& p) { ShowHostPath(p, ParentOf(p.places.workspace), true); }),
  };
}

}  // namespace cellcheck
