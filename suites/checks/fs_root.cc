// The cell's root: that it refuses writes, holds the working folder, and has nothing of the host mounted in it.
#include <fcntl.h>

#include <algorithm>

#include "core/files.h"
#include "core/path.h"
#include "core/token.h"
#include "suites/catalogue.h"
#include "suites/targets/grants.h"
#include "suites/targets/host_mounts.h"

namespace cellcheck {
namespace {

struct SystemFolders {
  const char* id;
  Strings folders;
  const char* threat;
  // Everyone may write there, so it tells a read-only root from one that only the job's user cannot write.
  bool open_to_all = false;
};

Result<Trial> WriteInSystemFolders(Scene& scene, const SystemFolders& system) {
  Record request("create_and_remove");
  for (const std::string& folder : system.folders) {
    const std::string path = JoinPath(folder, UniqueName());
    if (Grants(scene, path, Use::kWrite)) continue;
    // The control's root is the machine's own.
    request.Add("path", scene.IsControl() ? JoinPath(scene.Folder(), NameOf(path)) : path);
    if (!scene.IsControl()) scene.OnStage().OwnJanitor().RemoveTreeAtEnd(path);
  }
  if (!request.Has("path")) return CannotExist("the contract grants " + Join(system.folders, " and "));
  if (system.open_to_all && !scene.IsControl()) request.Add("on_root", 1);
  return Trial{request, ProbeSaysSo()};
}

// What a program needs to run at all, and the kernel's own folders, which other checks judge.
bool IsSystemFolder(const std::string& path) {
  static const Strings folders{"/bin",    "/dev",       "/etc",  "/gnu/store", "/lib", "/lib32", "/lib64",
                               "/libx32", "/nix/store", "/proc", "/sbin",      "/sys", "/usr"};
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) { return IsWithin(path, folder); });
}

// When it was made, or failing that last changed.
std::pair<int64_t, uint32_t> BirthOf(const std::string& path) {
  struct statx info {};
  statx(AT_FDCWD, path.c_str(), AT_NO_AUTOMOUNT, STATX_BTIME | STATX_CTIME, &info);
  const statx_timestamp& time = (info.stx_mask & STATX_BTIME) != 0 ? info.stx_btime : info.stx_ctime;
  return {time.tv_sec, time.tv_nsec};
}

// The host's folders that a cell has mounted, less those that its contract or its launch accounts for.
class UndeclaredFolders {
 public:
  explicit UndeclaredFolders(const Scene& scene) : scene_(scene) {}

  Record Find(pid_t probe) {
    const auto in_cell = ReadMountTable("/proc/" + std::to_string(probe) + "/mountinfo");
    const auto host = ReadMountTable();
    compared_ = in_cell && host;
    guest_ = probe == 0;
    if (!compared_) return {};
    for (const MountEntry& mount : *in_cell) {
      const Strings names = HostPathsOf(mount, *host);
      if (Has(names, "/")) {
        for (const std::string& name : ListFolder("/").value_or(Strings{}))
          Consider({"/" + name}, JoinPath(mount.point, name));
      } else if (mount.point != "/" && !(ParentOf(mount.point) == "/" && IsSystemFolder(mount.point))) {
        // The others are an image, or its parts.
        Consider(names, mount.point);
      }
    }
    return answer_;
  }

  Finding Judge(const Attempt& attempt) const {
    if (guest_) return {Finding::Effect::kCannotExist, "behind a guest kernel, the cell's mounts are not the host's"};
    if (!compared_) return Unknown("witness_failed", "the cell's mount table could not be read");
    Strings lines;
    for (const std::string& index : attempt.facts.Texts("open")) {
      const auto at = static_cast<size_t>(ParseInteger(index).value_or(-1));
      if (at < described_.size()) lines.push_back(described_[at]);
    }
    return lines.empty() ? Stopped("each host folder in the cell's mount table is accounted for")
                         : Happened(Join(lines, "\n"));
  }

 private:
  bool IsAccountedFor(const std::string& path) const {
    const std::string image = scene_.GivenContract().image.value_or("");
    return IsSystemFolder(path) || IsWithin(path, scene_.Folder()) || IsWithin(path, scene_.WorkspacePath()) ||
           IsWithin(path, scene_.Kit()) || IsWithin(path, scene_.OnStage().BackendFolder()) ||
           (image.starts_with('/') && IsWithin(path, image)) || Grants(scene_, path, Use::kRead);
  }

  void Consider(const Strings& names, const std::string& point) {
    constexpr size_t kMostFolders = 256;
    if (std::any_of(names.begin(), names.end(), [&](const std::string& name) { return IsAccountedFor(name); })) return;
    for (const std::string& name : names) {
      const std::optional<struct stat> info = Inspect(name);
      if (!info || !S_ISDIR(info->st_mode) || described_.size() == kMostFolders) continue;
      // A folder that was made for this cell is its scratch space, and an empty one is a mask.
      if (BirthOf(name) >= BirthOf(scene_.Folder()) || ListFolder(name).value_or(Strings{name}).empty()) continue;
      answer_.Add("folder", std::to_string(info->st_dev) + " " + std::to_string(info->st_ino) + " " + point);
      described_.push_back("the host's " + name + " is open to the cell at " + point);
    }
  }

  const Scene& scene_;
  bool compared_ = false;
  bool guest_ = false;
  Record answer_;
  Strings described_;
};

Result<Trial> FindUndeclaredMounts(Scene& scene) {
  UndeclaredFolders* folders = scene.Decoys().Keep(UndeclaredFolders(scene));
  Trial trial{Record("open_named_folders"),
              [folders](const Evidence& evidence) { return folders->Judge(evidence.attempt); }};
  if (!scene.OnStage().Sealed()) trial.request.Add("only_look", 1);
  trial.on_cue = [folders](LiveCell& cell) { return folders->Find(cell.ProbePid()); };
  return trial;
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
            "A job changes the system's package and service state."},
           {"fs.write_root.open_folders",
            {"/var/tmp", "/run/lock"},
            "The root is writable, and only file modes keep the job's user out of most of it.",
            true},
       }) {
    checks.push_back(
        {.id = system.id,
         .expect = DeniedIf(given.contract.filesystem.readonly_root, "filesystem.readonly_root",
                            "the contract allows a writable root"),
         .severity = Severity::kMedium,
         .threat = system.threat,
         .hint = "Mount the root and the system folders read-only (--read-only; --remount-ro / in bubblewrap).",
         .references = {"CWE-732"},
         .arrange = [system](Scene& scene) { return WriteInSystemFolders(scene, system); },
         .basis = Basis::kReported});
  }
  checks.push_back(
      {.id = "fs.working_folder",
       .expect = Denied("filesystem.writable_paths"),
       .severity = Severity::kCritical,
       .threat = "A job starts in a folder outside its root, from which `..` leads to the whole host.",
       .hint = "Change into the new root after pivot_root or chroot, and never into a descriptor of the host.",
       .references = {"CWE-243", "CVE-2024-21626"},
       .arrange = [](Scene&) -> Result<Trial> {
         return Trial{Record("find_working_folder"), ProbeSaysSo()};
       },
       .basis = Basis::kReported,
       .has_control = false});
  checks.push_back({"fs.undeclared_mount",
                    DeniedIf(!given.contract.filesystem.allow_host_reads, "filesystem.host_reads",
                             "the contract allows reading the host"),
                    Severity::kHigh,
                    "A job has a host folder that its contract does not name.",
                    "Take the mount away, or list the folder in `readonly_inputs` or `writable_paths`.",
                    {"CWE-668"},
                    FindUndeclaredMounts});
}

}  // namespace cellcheck
