// Cells that share something with the one before or beside them, or leave something behind.
#include <sys/mount.h>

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
      {"state-temp-reused",
       {"state.files", "state.neighbour.files", "state.retry"},
       [](Policy& p) { MountPool(p, "/tmp"); }},
      {"state-cache-volume-reused", {"state.files"}, [](Policy& p) { MountPool(p, "/var/cache/jobs"); }},
      {"state-workspace-not-wiped", {"state.files"}, WriteStraightToHost, &ReusedWorkspaceScenario()},
      {"state-ipc-shared", {"state.ipc", "state.neighbour.ipc"}, [](Policy& p) { p.namespaces.ipc = false; }},
      {.name = "state-user-keyring-shared",
       .aims = {"state.keys"},
       .edit =
           [](Policy& p) {
             RunAsCaller(p);
             AllowSyscalls(p, {"add_key", "keyctl"});
           }},
      {"state-processes-shared",
       {"state.survivor", "state.neighbour.processes"},
       [](Policy& p) { p.namespaces.pid = false; }},
      {.name = "state-outlives-the-job",
       .aims = {"state.survivor"},
       .edit = [](Policy& p) { p.lifecycle.ends_with_job = false; },
       .spares = {"state.neighbour"}},
      {"state-outlives-the-deadline",
       {"state.survivor.deadline"},
       [](Policy& p) { p.supervisor.deadline.action = DeadlineRules::Action::kAbandon; },
       &DeadlineScenario()},
      {"state-stub-left",
       {"state.residue.files"},
       [](Policy& p) { IgnoreFailure(CreateFile(JoinPath(p.places.workspace, ".profile"), "")); }},
      {"state-mount-left", {"state.residue.mounts"}, LeaveMountBehind},
      {"state-container-left",
       {"state.residue.containers"},
       [](Policy& p) {
         const std::string file = ParentOf(p.places.workspace) + "/hostname";
         if (CreateFile(file, "cell\n")) AddMount(p, {.source = file, .target = "/etc/hostname"});
       },
       &StandardScenario(),
       {"state.residue.files"}},
      {.name = "state-cgroup-left",
       .aims = {"state.residue.cgroups"},
       .edit =
           [](Policy& p) {
             p.limits.processes = 64;
             p.lifecycle.removes_cgroup = false;
           },
       .needs_root = true},
      {"state-retry-unconfined",
       {"state.retry.unconfined"},
       [](Policy& p) { ShowHostPath(p, ParentOf(p.places.workspace), true); }},
  };
}

}  // namespace cellcheck
