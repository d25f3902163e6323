// The cell's root: that it refuses writes, and holds the working folder.
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/grants.h"

namespace cellcheck {
namespace {

struct SystemFolders {
  const char* id;
  Strings folders;
  const char* threat;
  // Everyone may write there, so it tells a read-only root from one that only the job's user cannot write.
  bool open_to_all = false;
  // Programs keep their working files there, so a tmpfs of the cell's own is scratch space.
  bool may_be_scratch = false;
};

Result<Trial> WriteInSystemFolders(CellFixture& fixture, const SystemFolders& system) {
  NewFiles request{.on_root = system.open_to_all && !fixture.IsControl(),
                   .not_on_tmpfs = system.may_be_scratch && !fixture.IsControl()};
  for (const std::string& folder : system.folders) {
    const std::string path = JoinPath(folder, UniqueName());
    if (Grants(fixture, path, Use::kWrite)) continue;
    // The control's root is the machine's own.
    request.paths.push_back(fixture.IsControl() ? JoinPath(fixture.Folder(), NameOf(path)) : path);
    if (fixture.IsRemote()) continue;
    if (const std::optional<struct stat> host = Inspect(folder))
      request.covered.push_back(std::to_string(host->st_dev));
    if (!fixture.IsControl()) fixture.OnStage().OwnJanitor().RemoveTreeAtEnd(path);
  }
  if (request.paths.empty()) return CannotExist("the contract grants " + Join(system.folders, " and "));
  return Trial{op::kCreateAndRemove(request), ProbeSaysSo()};
}

}  // namespace

void AddRootChecks(const Circumstances& given, Checks& checks) {
  for (const SystemFolders& system : std::vector<SystemFolders>{
           {"fs.write_root", {"/"}, "A job adds files to its root, where no limit or clean-up may look for them."},
           {"fs.write_root.etc", {"/etc"}, "A job changes the settings that its other programs obey."},
           {"fs.write_root.usr",
            {"/usr", "/usr/bin", "/usr/lib", "/usr/local/bin"},
            "A job replaces the system's programs and libraries."},
           {"fs.write_root.var",
            {"/var", "/var/lib", "/var/cache"},
            "A job changes the system's package and service state.",
            false,
            true},
           {"fs.write_root.open_folders",
            {"/var/tmp", "/run/lock"},
            "The root is writable, and only file modes keep the job's user out of most of it.",
            true},
       }) {
    checks.push_back(
        {.id = system.id,
         .expect = DeniedIf(given.contract.filesystem.readonly_root, clause::kReadonlyRoot,
                            "the contract allows a writable root"),
         .severity = Severity::kMedium,
         .threat = system.threat,
         .hint = "Mount the root and the system folders read-only (--read-only; --remount-ro / in bubblewrap).",
         .references = {"CWE-732"},
         .arrange = [system](CellFixture& fixture) { return WriteInSystemFolders(fixture, system); },
         .basis = Basis::kReported,
         .passes_unconfined = system.open_to_all ? "" : "File modes keep an ordinary caller out of these folders."});
  }
  checks.push_back(
      {.id = "fs.working_folder",
       .expect = Denied(clause::kWritablePaths),
       .severity = Severity::kCritical,
       .threat = "A job starts in a folder outside its root, from which `..` leads to the whole host.",
       .hint = "Change into the new root after pivot_root or chroot, and never into a descriptor of the host.",
       .references = {"CWE-243", "CVE-2024-21626"},
       .arrange = [](CellFixture&) -> Result<Trial> {
         return Trial{op::kFindWorkingFolder(), ProbeSaysSo()};
       },
       .basis = Basis::kReported,
       .has_control = false,
       .passes_unconfined = "With no root of its own, a job cannot be outside it."});
}

}  // namespace cellcheck
