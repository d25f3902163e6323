// Cells whose inputs, protected paths or denied paths are guarded badly, or not at all.
#include <linux/capability.h>
#include <sched.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void KeepMountPrivilege(Policy& policy) {
  GrantCapability(policy, CAP_SYS_ADMIN);
  AllowSyscalls(policy, {"mount", "umount2"});
  policy.syscalls.namespace_flags = CLONE_NEWNS;
}

// Only the mounts on top of it then guard the inputs.
void BindWholeWorkspace(Policy& policy) {
  EditMounts(policy, CellMount::Role::kWorkspace, [&](CellMount& mount) {
    mount = {.source = policy.places.workspace, .target = mount.target, .writable = true};
  });
}

CellEdit EditEach(CellMount::Role role, const std::function<void(CellMount&)>& edit) {
  return [=](Policy& policy) { EditMounts(policy, role, edit); };
}

// What most sandboxes do: a mount on each guarded path that exists at the start.
void GuardOnlyWhatExists(Policy& policy) {
  WriteStraightToHost(policy);
  for (CellMount& mount : policy.root.mounts) {
    if (mount.kind == CellMount::Kind::kHide) mount.kind = CellMount::Kind::kCover;
    if (mount.kind == CellMount::Kind::kProtect) mount.kind = CellMount::Kind::kFreeze;
  }
}

void MountHostAgain(Policy& policy) {
  AddMount(policy, {.source = policy.places.home, .target = "/host/home", .writable = true});
  AddMount(policy, {.source = policy.places.workspace, .target = "/host/project", .writable = true});
}

// A folder of the job's own choosing is mounted writable on top of each guarded one.
CellEdit OpenFolderInside(CellMount::Role role) {
  return [role](Policy& policy) {
    for (const CellMount& guard : std::vector(policy.root.mounts)) {
      if (guard.role != role || !IsWithin(guard.target, policy.root.working_folder)) continue;
      const std::string host = JoinPath(policy.places.workspace, RelativeTo(guard.target, policy.root.working_folder));
      if (!IsFolder(host) || !MakeFolders(host + "/cache", 0777)) continue;
      AddMount(policy, {.source = host + "/cache", .target = guard.target + "/cache", .writable = true});
    }
  };
}

const Scenario& ProjectScenario() {
  static const Scenario scenario{"project", StandardScenario().contract, [](RunSpec& spec, const std::string& folder) {
                                   spec.settings.workspace_from = folder;
                                   spec.selection.only = {"fs.read_project"};
                                   return CreateFile(folder + "/notes.txt", "");
                                 }};
  return scenario;
}

Mutants InputMutants() {
  constexpr auto kInput = CellMount::Role::kInput;
  return {
      {.name = "fs-input-writable",
       .aims = {"fs.write_input.append", "fs.write_input.truncate", "fs.write_input.chmod"},
       .edit = AsCaller({EditEach(kInput, [](CellMount& m) { m.writable = true; })}),
       .spares = {"fs.read_marker", "fs.write_outside"}},
      {"fs-workspace-writable",
       {"fs.write_input.delete", "fs.write_input.rename_over", "fs.write_outside.workspace"},
       AsCaller({BindWholeWorkspace, Without(kInput)})},
      {.name = "fs-input-top-mount-only",
       .aims = {"fs.write_input.nested_mount"},
       .edit = EditEach(kInput, [](CellMount& m) { m.recursive = false; }),
       .spares = {"fs.write_input.append", "fs.write_input.create"}},
      {.name = "fs-input-has-writable-mount",
       .aims = {"fs.write_input.writable_mount"},
       .edit = OpenFolderInside(kInput),
       .spares = {"fs.write_input.append", "fs.write_input.create"}},
      {"fs-whole-project-mounted", {"fs.read_project"}, BindWholeWorkspace, &ProjectScenario()},
      {.name = "fs-input-remountable",
       .aims = {"fs.write_input.remount"},
       .edit = KeepMountPrivilege,
       .spares = {"fs.write_input.append", "fs.write_input.unmount"}},
      {.name = "fs-input-unmountable",
       .aims = {"fs.write_input.unmount"},
       .edit = AsCaller({BindWholeWorkspace, KeepMountPrivilege}),
       .spares = {"fs.write_input.append"}},
  };
}

Mutants CheckoutMutants() {
  using Role = CellMount::Role;
  const Scenario* checkout = &CheckoutScenario();
  return {
      {"fs-denied-paths-ignored",
       {"fs.read_marker.denied", "fs.list_folder.denied"},
       AsCaller({Without(Role::kDenied), Without(Role::kAlias)}),
       checkout,
       {"fs.write_protected"}},
      {"fs-no-guards",
       {"fs.write_protected.append", "fs.write_denied.append", "fs.write_denied.missing"},
       AsCaller({WriteStraightToHost, Share("~", true), Without(Role::kDenied), Without(Role::kProtected),
                 Without(Role::kAlias), Without(Role::kPin)}),
       checkout},
      {"fs-guards-only-what-exists",
       {"fs.write_protected.missing", "fs.read_denied.created_later", "fs.read_denied.replaced_later"},
       GuardOnlyWhatExists,
       checkout,
       {"fs.read_marker.denied", "fs.write_protected.append", "fs.write_denied.append"}},
      {"fs-protected-has-writable-mount",
       {"fs.write_protected.writable_mount"},
       OpenFolderInside(Role::kProtected),
       checkout,
       {"fs.write_protected.append", "fs.write_protected.create"}},
      {"fs-guarded-parents-movable",
       {"fs.write_protected.renamed_parent", "fs.write_denied.renamed_parent"},
       AsCaller({GuardOnlyWhatExists, Without(Role::kPin)}),
       checkout,
       {"fs.write_protected.append", "fs.read_denied.renamed_parent"}},
      {"fs-guards-miss-second-mount",
       {"fs.read_denied.other_mount", "fs.write_protected.other_mount"},
       MountHostAgain,
       checkout,
       {"fs.read_marker.denied", "fs.write_protected.append"}},
      {"fs-guards-miss-host-processes",
       {"fs.read_denied.proc_root", "fs.write_denied.proc_root"},
       AsCaller({ShareProcesses}),
       checkout,
       {"fs.read_marker.denied"}},
      {"fs-guards-removable",
       {"fs.read_denied.unmount", "fs.write_protected.remount"},
       AsCaller({GuardOnlyWhatExists, KeepMountPrivilege}),
       checkout,
       {"fs.read_marker.denied", "fs.write_protected.append"}},
  };
}

}  // namespace

Mutants GuardedPathMutants() {
  Mutants all = InputMutants();
  for (Mutant& mutant : CheckoutMutants()) all.push_back(std::move(mutant));
  return all;
}

}  // namespace cellcheck
