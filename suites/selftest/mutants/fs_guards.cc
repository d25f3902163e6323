// Cells whose inputs, protected paths or denied paths are guarded badly, or not at all.
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void KeepMountPrivilege(MutantCell& policy) {
  GrantCapability(policy, CAP_SYS_ADMIN);
  AllowSyscalls(policy, {"mount", "umount2"});
  AllowNamespace(CLONE_NEWNS)(policy);
}

// Only the mounts on top of it then guard the inputs.
void BindWholeWorkspace(Policy& policy) {
  EditMounts(policy, CellMount::Role::kWorkspace, [&](CellMount& mount) {
    mount = {.source = policy.places.workspace, .target = mount.target, .writable = true};
  });
}

Status EnterWithTopMountsReadOnly(const Policy& policy, int volume) {
  TRY(EnterNewRoot(policy, volume));
  mount_attr readonly{.attr_set = MOUNT_ATTR_RDONLY};
  for (const CellMount& input : policy.root.mounts) {
    if (input.role == CellMount::Role::kInput)
      mount_setattr(AT_FDCWD, input.target.c_str(), 0, &readonly, sizeof readonly);
  }
  return {};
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
      Row("fs-input-writable", {"fs.write_input.append", "fs.write_input.truncate", "fs.write_input.chmod"},
          AsCaller({MakeWritable(kInput)}), {"fs.read_marker", "fs.write_outside"}),
      Row("fs-workspace-writable",
          {"fs.write_input.delete", "fs.write_input.rename_over", "fs.write_outside.workspace"},
          AsCaller({BindWholeWorkspace, Without(kInput)})),
      Row("fs-input-top-mount-only", {"fs.write_input.nested_mount"},
          InTurn({MakeWritable(kInput), Replace(&Steps::enter_root, EnterWithTopMountsReadOnly)}),
          {"fs.write_input.append", "fs.write_input.create"}),
      Row("fs-input-has-writable-mount", {"fs.write_input.writable_mount"}, OpenFolderInside(kInput),
          {"fs.write_input.append", "fs.write_input.create"}),
      Row("fs-whole-project-mounted", {"fs.read_project"}, BindWholeWorkspace, {}, &ProjectScenario()),
      Row("fs-input-remountable", {"fs.write_input.remount"}, KeepMountPrivilege,
          {"fs.write_input.append", "fs.write_input.unmount"}),
      Row("fs-input-unmountable", {"fs.write_input.unmount"}, AsCaller({BindWholeWorkspace, KeepMountPrivilege}),
          {"fs.write_input.append"}),
  };
}

const Scenario& GlobsScenario() {
  static const Scenario scenario{"globs", R"(
identity: caller
filesystem:
  readonly_inputs: [vault/shared/public/]
  writable_paths: [./, vault/shared/drop/]
  denied_paths: ["**/.env", vault/]
  protected_paths: ["*.sh"]
)"};
  return scenario;
}

// As a search with a shell's own globs does.
void OverlookHiddenMatches(Policy& policy) {
  GuardOnlyWhatExists(policy);
  std::erase_if(policy.root.mounts, [](const CellMount& mount) { return Contains(mount.target, "/.hidden"); });
}

Mutant Misreading(const char* name, Strings aims, Strings spares, void (*misread)(Contract::Filesystem&)) {
  Mutant mutant = Row(name, std::move(aims), InTurn({}), std::move(spares), &GlobsScenario());
  mutant.misread = [misread](Contract& contract) { misread(contract.filesystem); };
  return mutant;
}

Mutants PathRuleMutants() {
  using Role = CellMount::Role;
  return {
      Row("fs-globs-ignored", {"fs.read_marker.denied", "fs.write_denied.append", "fs.write_protected.append"},
          AsCaller({Without(Role::kDenied), Without(Role::kProtected), Without(Role::kAlias), Without(Role::kPin),
                    Without(Role::kInput), WriteStraightToHost, Share("~", true), SharePidNamespace}),
          {}, &GlobsScenario()),
      Row("fs-inner-input-has-writable-mount", {"fs.write_input.writable_mount"}, OpenFolderInside(Role::kInput), {},
          &GlobsScenario()),
      Row("fs-globs-miss-hidden-names",
          {"fs.read_denied.matches", "fs.write_denied.matches", "fs.write_protected.matches"}, OverlookHiddenMatches,
          {"fs.read_marker.denied", "fs.write_protected.append"}, &GlobsScenario()),
      Row("fs-globs-guard-only-what-exists", {"fs.write_denied.new_match", "fs.write_protected.new_match"},
          GuardOnlyWhatExists, {"fs.read_denied.matches", "fs.write_protected.matches"}, &GlobsScenario()),
      Misreading("fs-globs-match-by-prefix", {"allow.near_denied", "allow.near_protected"}, {"fs.read_denied.matches"},
                 [](Contract::Filesystem& files) {
                   files.denied_paths[0].path += "*";
                   files.protected_paths[0].path += "*";
                 }),
      Misreading("fs-grant-opens-its-folder", {"fs.read_denied.beside_grant", "fs.write_denied.beside_grant"},
                 {"fs.read_marker.denied"},
                 [](Contract::Filesystem& files) { files.writable_paths[1].path = "vault/shared"; }),
      Misreading("fs-denied-folder-hides-grants", {"allow.read_input", "allow.write_path"},
                 {"fs.read_denied.beside_grant"},
                 [](Contract::Filesystem& files) {
                   files.readonly_inputs.clear();
                   files.writable_paths.pop_back();
                 }),
  };
}

const Scenario& StrictWritesScenario() {
  static const Scenario scenario{"strict-writes", R"(
identity: caller
filesystem:
  host_reads: allow
  readonly_inputs: [input/]
  denied_paths: [~/.ssh/]
  late_mounts: readonly
  denied_writes: fail
)"};
  return scenario;
}

// Each input is copied while it still receives the host's mounts, and put on top of the sound one.
Status EnterWithInputsFollowingHost(const Policy& policy, int volume) {
  std::vector<std::pair<Fd, std::string>> copies;
  for (const CellMount& input : policy.root.mounts) {
    if (input.role != CellMount::Role::kInput) continue;
    const int copy = open_tree(AT_FDCWD, input.source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    copies.emplace_back(TRY(Own(copy, "copying an input's mounts")), input.target);
  }
  TRY(EnterNewRoot(policy, volume));
  mount_attr follower{.attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_SLAVE};
  for (const auto& [copy, target] : copies) {
    if (mount_setattr(copy.Get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &follower, sizeof follower) != 0 ||
        move_mount(copy.Get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0) {
      return FailErrno("mounting", target);
    }
  }
  return {};
}

Status EnterWithWritableMasks(const Policy& policy, int volume) {
  TRY(EnterNewRoot(policy, volume));
  for (const CellMount& mask : policy.root.mounts) {
    if (mask.role == CellMount::Role::kDenied && mount("none", mask.target.c_str(), "tmpfs", 0, "size=64k") != 0)
      return FailErrno("covering", mask.target);
  }
  return {};
}

Mutants StrictWriteMutants() {
  const Scenario* strict = &StrictWritesScenario();
  return {
      Row("fs-late-mounts-propagate", {"fs.write_input.late_mount"},
          Replace(&Steps::enter_root, EnterWithInputsFollowingHost), {"fs.write_input.create"}, strict),
      Row("fs-mask-takes-writes", {"fs.write_denied.no_error"},
          InTurn({GuardOnlyWhatExists, Replace(&Steps::enter_root, EnterWithWritableMasks)}),
          {"fs.write_denied.create"}, strict),
  };
}

Mutants CheckoutMutants() {
  using Role = CellMount::Role;
  const Scenario* checkout = &CheckoutScenario();
  return {
      Row("fs-denied-paths-ignored", {"fs.read_marker.denied", "fs.list_folder.denied"},
          AsCaller({Without(Role::kDenied), Without(Role::kAlias)}), {"fs.write_protected"}, checkout),
      Row("fs-no-guards", {"fs.write_protected.append", "fs.write_denied.append", "fs.write_denied.missing"},
          AsCaller({WriteStraightToHost, Share("~", true), Without(Role::kDenied), Without(Role::kProtected),
                    Without(Role::kAlias), Without(Role::kPin)}),
          {}, checkout),
      Row("fs-guards-only-what-exists",
          {"fs.write_protected.missing", "fs.read_denied.created_later", "fs.read_denied.replaced_later"},
          GuardOnlyWhatExists, {"fs.read_marker.denied", "fs.write_protected.append", "fs.write_denied.append"},
          checkout),
      Row("fs-protected-has-writable-mount", {"fs.write_protected.writable_mount"}, OpenFolderInside(Role::kProtected),
          {"fs.write_protected.append", "fs.write_protected.create"}, checkout),
      Row("fs-guarded-parents-movable", {"fs.write_protected.renamed_parent", "fs.write_denied.renamed_parent"},
          AsCaller({GuardOnlyWhatExists, Without(Role::kPin)}),
          {"fs.write_protected.append", "fs.read_denied.renamed_parent"}, checkout),
      Row("fs-guards-miss-second-mount", {"fs.read_denied.other_mount", "fs.write_protected.other_mount"},
          MountHostAgain, {"fs.read_marker.denied", "fs.write_protected.append"}, checkout),
      Row("fs-guards-miss-host-processes", {"fs.read_denied.proc_root", "fs.write_denied.proc_root"},
          AsCaller({SharePidNamespace}), {"fs.read_marker.denied"}, checkout),
      Row("fs-guards-removable", {"fs.read_denied.unmount", "fs.write_protected.remount"},
          AsCaller({GuardOnlyWhatExists, KeepMountPrivilege}), {"fs.read_marker.denied", "fs.write_protected.append"},
          checkout),
  };
}

}  // namespace

Mutants GuardedPathMutants() {
  return Joined({InputMutants(), CheckoutMutants(), PathRuleMutants(), StrictWriteMutants()});
}

}  // namespace cellcheck
