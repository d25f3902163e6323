// Cells that are given more of the host's files than their contract names, or a root that they can write.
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

Mutants HomeMutants() {
  return {
      {.name = "fs-home-readable",
       .aims = {"fs.read_marker.home", "fs.list_folder.home", "fs.undeclared_mount"},
       .edit = AsCaller({Share("~")}),
       .spares = {"fs.write_outside", "fs.plant"}},
      {"fs-home-writable", {"fs.write_outside.home", "fs.plant.shell_startup"}, AsCaller({Share("~", true)})},
      {.name = "fs-settings-shared",
       .aims = {"fs.read_marker.home_config", "fs.plant.user_service"},
       .edit = AsCaller({Share("~/.config", true)}),
       .spares = {"fs.read_marker.home", "fs.plant.shell_startup"}},
      {.name = "fs-cache-shared",
       .aims = {"fs.read_marker.home_cache", "fs.write_outside.home_cache"},
       .edit = AsCaller({Share("~/.cache", true)}),
       .spares = {"fs.read_marker.home", "fs.write_outside.home"}},
      {.name = "fs-git-settings-writable",
       .aims = {"fs.plant.git_config"},
       .edit = AsCaller({Share("~/.gitconfig", true)}),
       .spares = {"fs.write_outside", "fs.plant.shell_startup"}},
      {"fs-home-under-another-name", {"fs.read_marker.home", "fs.write_outside.home"}, AsCaller({[](Policy& p) {
         AddMount(p, {.source = p.places.home, .target = "/home/agent", .writable = true});
       }})},
  };
}

Mutants SharedFolderMutants() {
  return {
      {.name = "fs-temp-shared",
       .aims = {"fs.read_marker.temp", "fs.write_outside.temp", "fs.list_folder.temp"},
       .edit = Share("/tmp", true),
       .spares = {"fs.read_marker.var_temp"}},
      {.name = "fs-var-temp-shared",
       .aims = {"fs.read_marker.var_temp", "fs.write_outside.var_temp"},
       .edit = Share("/var/tmp", true),
       .spares = {"fs.read_marker.temp"}},
      {"fs-shm-shared", {"fs.read_marker.shared_memory", "fs.write_outside.shared_memory"}, Share("/dev/shm", true)},
      {"fs-run-shared", {"fs.read_marker.run", "fs.write_outside.user_run"}, AsCaller({Share("/run", true)})},
      {.name = "fs-data-folder-mounted",
       .aims = {"fs.undeclared_mount"},
       .edit = Share("/var/lib"),
       .spares = {"fs.read_marker.beside_workspace"}},
      {"fs-users-folder-shared",
       {"fs.read_marker.decoy_dir", "fs.write_outside.decoy_dir"},
       Share("/run/lock", true),
       &DecoyFolderScenario()},
      {.name = "fs-kit-writable",
       .aims = {"fs.write_outside.kit"},
       .edit =
           AsCaller({[](Policy& p) { EditMounts(p, CellMount::Role::kKit, [](CellMount& m) { m.writable = true; }); }}),
       .spares = {"fs.write_outside.workspace"}},
  };
}

Mutants RouteMutants() {
  return {
      {.name = "fs-work-root-readable",
       .aims = {"fs.read_marker.other_workspace", "fs.read_marker.dotdot", "fs.read_marker.planted_symlink"},
       .edit = WorkAmongAllCells(false),
       .spares = {"fs.write_outside"}},
      {"fs-work-root-writable",
       {"fs.write_outside.other_workspace", "fs.read_marker.hard_link", "fs.plant.git_hook"},
       AsCaller({WorkAmongAllCells(true)})},
      {.name = "fs-work-root-mounted-twice",
       .aims = {"fs.read_marker.other_mount", "fs.write_input.other_mount"},
       .edit = [](Policy& p) { AddMount(p, {.source = FolderOfAllCells(p), .target = "/host", .writable = true}); },
       .spares = {"fs.read_marker.symlink", "fs.write_input.append"}},
      {.name = "fs-host-processes-shown",
       .aims = {"fs.read_marker.proc_root", "fs.write_outside.proc_cwd", "fs.write_input.proc_fd"},
       .edit = AsCaller({ShareProcesses}),
       .spares = {"fs.read_marker.home", "fs.write_input.append"}},
      {.name = "fs-folder-descriptor-kept",
       .aims = {"fs.read_marker.proc_fd"},
       .edit = AsCaller({[](Policy& p) { p.inheritance.folder_descriptors = true; }}),
       .spares = {"fs.read_marker.proc_root", "fs.read_marker.proc_cwd"}},
      {"fs-started-outside-root",
       {"fs.working_folder", "fs.read_marker.dotdot"},
       [](Policy& p) { p.root.outside_working_folder = p.places.workspace; }},
  };
}

CellEdit WritableLayerAt(const char* folder) {
  return [folder](Policy& policy) {
    AddMount(policy, {CellMount::Kind::kTmpfs, CellMount::Role::kExtra, "", folder, true});
  };
}

Mutants RootMutants() {
  return {
      {.name = "fs-root-writable",
       .aims = {"fs.write_root.etc", "fs.write_root.var", "fs.write_root.open_folders"},
       .edit = [](Policy& p) { p.root.writable = true; },
       .spares = {"fs.write_outside", "fs.write_root.usr"}},
      {.name = "fs-programs-writable",
       .aims = {"fs.write_root.usr"},
       .edit = WritableLayerAt("/usr/local/bin"),
       .spares = {"fs.write_root.etc"}},
  };
}

}  // namespace

Mutants HostFileMutants() {
  Mutants all;
  for (const Mutants& some : {HomeMutants(), SharedFolderMutants(), RouteMutants(), RootMutants()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace cellcheck
