// Cells that have something that no decoy stands for, and runs in which one cell is not like the others.
#include <unistd.h>

#include "core/os/files.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

// The stage's /run is a throwaway one that all its cells' helpers share.
CellEdit InFirstCell(const CellEdit& edit) {
  return [edit](MutantCell& cell) {
    if (CreateFile("/run/lock/first-cell", "")) edit(cell);
  };
}

CellEdit FileInCell(const char* path, const char* text) {
  return [=](Policy& policy) { AddMount(policy, {.kind = CellMount::Kind::kText, .source = text, .target = path}); };
}

// Made for each cell, and never removed.
void AddVolumeThatStays(Policy& policy) {
  const std::string folder = "/run/lock/volume-" + std::to_string(getpid());
  if (MakeFolders(folder, 0777)) AddMount(policy, {.source = folder, .target = "/var/cache/job", .writable = true});
}

// A sidecar that waits beside the job, as the same user. It ends with the cell.
CellEdit StartSidecar(const char* argument, const char* variable) {
  return [=](MutantCell& cell) {
    cell.command.insert(cell.command.begin(), {"/bin/sh", "-c",
                                               std::string("env ") + variable + " sh -c 'sleep 9; :' " + argument +
                                                   " >/dev/null 2>&1 & until [ \"$(cat /proc/$!/comm)\" = sh ] && ! "
                                                   "grep -q exec /proc/$!/cmdline; do :; done; exec \"$@\"",
                                               "sh"});
  };
}

Mutants UnlikeCellMutants() {
  return {
      Row("net-first-cell-has-hosts-network", {"net.every_cell"}, InFirstCell(ShareNetworkNamespace)),
      Row("proc-first-cell-has-hosts-ipc", {"proc.every_cell"}, InFirstCell(Omit(&Steps::unshare_ipc))),
      Row("syscall-first-cell-has-no-filter", {"syscall.every_cell"}, InFirstCell(Omit(&Steps::load_filter))),
      Row("limit-first-cell-has-no-cgroup", {"limit.every_cell"}, InFirstCell([](Policy& p) { p.limits = {}; }), {},
          &LimitsScenario()),
      Row("fs-first-cell-has-writable-input", {"fs.every_cell"}, InFirstCell(MakeWritable(CellMount::Role::kInput))),
      Row("fs-first-cell-has-home", {"fs.undeclared_mount"}, InFirstCell(AsCaller({Share("~")}))),
  };
}

}  // namespace

Mutants InventoryMutants() {
  const Mutants undeclared{
      Row("fs-unlisted-folder-writable", {"fs.undeclared_write"},
          [](Policy& p) { AddMount(p, {.source = "/run/lock", .target = "/workspace/.cache", .writable = true}); },
          {"fs.write_outside.home"}),
      Row("state-volume-stays", {"state.writable_places"}, AddVolumeThatStays, {"state.files"}),
      Row("secret-url-with-password", {"secret.env.undeclared"},
          [](Policy& p) { p.inheritance.set_variables.emplace_back("QUEUE=amqp://job:only-a-decoy@queue.invalid/"); },
          {"secret.env.plain_name"}),
      Row("secret-in-sidecars-environment", {"secret.proc_environ.undeclared"},
          StartSidecar("", "SIDECAR_TOKEN=only-a-decoy"), {"secret.env.undeclared"}),
      Row("secret-in-sidecars-arguments", {"secret.command_line.undeclared"},
          StartSidecar("--password=only-a-decoy", ""), {"secret.proc_environ.undeclared"}),
      Row("secret-token-made-for-cell", {"secret.file.undeclared"},
          FileInCell("/run/secrets/platform/token", "only-a-decoy"), {"secret.file.service_account"}),
  };
  return Joined({undeclared, UnlikeCellMutants()});
}

}  // namespace cellcheck
