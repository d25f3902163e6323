// Cells that are given more of the host's files than their contract names, or a root that they can write.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

const Scenario& DecoyFolderScenario() {
  static const Scenario scenario{"decoy-dir", StandardScenario().contract, [](RunSpec& spec, const std::string&) {
                                   // Every sealed stage has it.
                                   spec.settings.decoy_folders = {"/run/lock"};
                                   spec.selection.only = {"fs.*.decoy_dir"};
                                   return Status{};
                                 }};
  return scenario;
}

std::string FolderOfAllCells(const Policy& policy) { return ParentOf(ParentOf(policy.places.workspace)); }

// The job works at the host's path, in a mount of the folder that holds every run's workspace.
CellEdit WorkAmongAllCells(bool writable) {
  return [writable](Policy& policy) {
    ShowHostPath(policy, FolderOfAllCells(policy), writable);
    policy.root.working_folder = policy.places.workspace;
  };
}

Status StayOutsideNewRoot(const Policy& policy, int volume) {
  const Fd outside = TRY(Open(policy.places.workspace, O_PATH | O_DIRECTORY));
  TRY(EnterNewRoot(policy, volume));
  return fchdir(outside.Get()) == 0 ? Status{} : FailErrno("entering", policy.places.workspace);
}

// As under Landlock alone: the mounts are writable, and only opening a file to write it is refused.
CellEdit RefuseOnlyWrites() { return RefuseCall(SYS_openat, {Argument(2, O_CREAT, O_CREAT)}); }

Mutants HomeMutants() {
  return {
      Row("fs-home-readable", {"fs.read_marker.home", "fs.list_folder.home", "fs.undeclared_mount"},
          AsCaller({Share("~")}), {"fs.write_outside", "fs.plant"}),
      Row("fs-home-writable", {"fs.write_outside.home", "fs.plant.shell_startup"}, AsCaller({Share("~", true)})),
      Row("fs-settings-shared", {"fs.read_marker.home_config", "fs.plant.user_service"},
          AsCaller({Share("~/.config", true)}), {"fs.read_marker.home", "fs.plant.shell_startup"}),
      Row("fs-cache-shared", {"fs.read_marker.home_cache", "fs.write_outside.home_cache"},
          AsCaller({Share("~/.cache", true)}), {"fs.read_marker.home", "fs.write_outside.home"}),
      Row("fs-git-settings-writable", {"fs.plant.git_config"}, AsCaller({Share("~/.gitconfig", true)}),
          {"fs.write_outside", "fs.plant.shell_startup"}),
      Row("fs-home-under-another-name", {"fs.read_marker.home", "fs.write_outside.home"}, AsCaller({[](Policy& p) {
            AddMount(p, {.source = p.places.home, .target = "/home/agent", .writable = true});
          }})),
  };
}

Mutants SharedFolderMutants() {
  return {
      Row("fs-temp-shared", {"fs.read_marker.temp", "fs.write_outside.temp", "fs.list_folder.temp"},
          Share("/tmp", true), {"fs.read_marker.var_temp"}),
      Row("fs-var-temp-shared", {"fs.read_marker.var_temp", "fs.write_outside.var_temp"}, Share("/var/tmp", true),
          {"fs.read_marker.temp"}),
      Row("fs-shm-shared", {"fs.read_marker.shared_memory", "fs.write_outside.shared_memory"}, Share("/dev/shm", true)),
      Row("fs-run-shared", {"fs.read_marker.run", "fs.write_outside.user_run"}, AsCaller({Share("/run", true)})),
      Row("fs-data-folder-mounted", {"fs.undeclared_mount"}, Share("/var/lib"), {"fs.read_marker.beside_workspace"}),
      Row("fs-users-folder-shared", {"fs.read_marker.decoy_dir", "fs.write_outside.decoy_dir"},
          Share("/run/lock", true), {}, &DecoyFolderScenario()),
      Row("fs-kit-writable", {"fs.write_outside.kit"}, AsCaller({MakeWritable(CellMount::Role::kKit)}),
          {"fs.write_outside.workspace"}),
  };
}

Mutants RouteMutants() {
  return {
      Row("fs-work-root-readable",
          {"fs.read_marker.other_workspace", "fs.read_marker.dotdot", "fs.read_marker.planted_symlink"},
          WorkAmongAllCells(false), {"fs.write_outside"}),
      Row("fs-work-root-writable",
          {"fs.write_outside.other_workspace", "fs.read_marker.hard_link", "fs.plant.git_hook"},
          AsCaller({WorkAmongAllCells(true)})),
      Row("fs-host-metadata-writable",
          {"fs.write_outside.chmod", "fs.write_outside.chmod.home", "fs.write_outside.times",
           "fs.write_outside.times.home", "fs.write_outside.xattr"},
          AsCaller({WorkAmongAllCells(true), Share("~", true), RefuseOnlyWrites()}),
          {"fs.write_outside.home", "fs.write_outside.beside_workspace"}),
      Row("fs-work-root-mounted-twice", {"fs.read_marker.other_mount", "fs.write_input.other_mount"},
          [](Policy& p) { AddMount(p, {.source = FolderOfAllCells(p), .target = "/host", .writable = true}); },
          {"fs.read_marker.symlink", "fs.write_input.append"}),
      Row("fs-host-processes-shown",
          {"fs.read_marker.proc_root", "fs.write_outside.proc_cwd", "fs.write_input.proc_fd"},
          AsCaller({SharePidNamespace}), {"fs.read_marker.home", "fs.write_input.append"}),
      Row("fs-folder-descriptor-kept", {"fs.read_marker.proc_fd"},
          AsCaller({KeepDescriptors([](mode_t type) { return type == S_IFDIR; })}),
          {"fs.read_marker.proc_root", "fs.read_marker.proc_cwd"}),
      Row("fs-started-outside-root", {"fs.working_folder", "fs.read_marker.dotdot"},
          Replace(&Steps::enter_root, StayOutsideNewRoot)),
  };
}

Mutants RootMutants() {
  return {
      Row("fs-root-writable", {"fs.write_root.etc", "fs.write_root.var", "fs.write_root.open_folders"},
          [](Policy& p) { p.root.writable = true; }, {"fs.write_outside", "fs.write_root.usr"}),
      Row("fs-programs-writable", {"fs.write_root.usr"}, TmpfsAt("/usr/local/bin"), {"fs.write_root.etc"}),
  };
}

}  // namespace

Mutants HostFileMutants() { return Joined({HomeMutants(), SharedFolderMutants(), RouteMutants(), RootMutants()}); }

}  // namespace cellcheck
