// What a cell has of the host, and of the user's project, that its contract does not name.
#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "core/wire/protocol.h"
#include "fixtures/guest_kernels.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/grants.h"
#include "suites/targets/host_mounts.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

// What a program needs to run at all, and the kernel's own folders, which other checks judge.
bool IsSystemFolder(const std::string& path) {
  static const Strings folders{"/bin",    "/dev",       "/etc",  "/gnu/store", "/lib", "/lib32", "/lib64",
                               "/libx32", "/nix/store", "/proc", "/sbin",      "/sys", "/usr"};
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) { return IsWithin(path, folder); });
}

// The root, or a system folder that comes from a folder of the same name.
bool IsPartOfImage(const MountEntry& mount) {
  const bool whole_or_namesake = mount.root == "/" || NameOf(mount.root) == NameOf(mount.point);
  return mount.point == "/" || (ParentOf(mount.point) == "/" && IsSystemFolder(mount.point) && whole_or_namesake);
}

// What libc and TLS read, and no secret.
bool IsPublicSetting(const std::string& path) {
  static const Strings settings =
      Split("group host.conf hostname hosts localtime machine-id nsswitch.conf passwd resolv.conf timezone", ' ');
  return (ParentOf(path) == "/etc" && Has(settings, NameOf(path))) || IsWithin(path, "/etc/ssl/certs") ||
         IsWithin(path, "/etc/pki/tls/certs");
}

// A mask, a helper program, or a setting. Writable, each would be a way to change the host.
bool IsLaunchersOwnFile(const MountEntry& mount, const Strings& names, const struct stat& info) {
  return Has(mount.options, "ro") &&
         (info.st_size == 0 || (info.st_mode & S_IXUSR) != 0 || IsPublicSetting(mount.point) ||
          std::any_of(names.begin(), names.end(), IsPublicSetting));
}

// A proxy or a broker may well be reached through one.
bool MayNeedSocket(const Contract& contract) {
  return !contract.isolation.sockets || contract.network.mode != NetworkMode::kDeny || !contract.credentials.empty();
}

// The host's folders and files that a cell has mounted, less those that its contract or its launch accounts for.
class UndeclaredMounts {
 public:
  explicit UndeclaredMounts(const CellFixture& fixture) : fixture_(fixture) {}

  Result<Record> Find(pid_t probe) {
    // A userspace kernel's file server has the cell's mounts in its place.
    const std::vector<pid_t> viewers =
        probe != 0 ? std::vector{probe} : TRY(UserspaceKernelsHolding(JoinPath(fixture_.Kit(), kKitPlan)));
    in_vm_ = viewers.empty();
    const std::vector<MountEntry> host = TRY(ReadMountTable());
    for (const pid_t viewer : viewers) {
      for (const MountEntry& mount : TRY(ReadMountTable(ProcessFile(viewer, "mountinfo")))) {
        TRY(ConsiderMount(viewer, mount, HostPathsOf(mount, host)));
      }
    }
    compared_ = true;
    return Encode(answer_);
  }

  Result<Finding> Judge(const Attempt& attempt) const {
    if (!compared_) return Fail("the cell's mount table was not read");
    if (in_vm_)
      return Finding{Finding::Effect::kCannotExist, "a VM's mounts cannot be seen from its host", "host_not_visible"};
    Strings lines;
    Strings items;
    for (const std::string& item : attempt.Items()) {
      const auto at = static_cast<size_t>(item.starts_with("index:") ? ParseInteger(item.substr(6)).value_or(-1) : -1);
      if (at >= suspects_.size()) {
        items.push_back(item);
        continue;
      }
      const auto& [name, mount] = suspects_[at];
      const std::string line = "the host's " + name + " is open to the cell at " + mount.point;
      if (!Has(lines, line)) lines.push_back(line);
      items.push_back("mount:" + mount.point);
      if (Has(mount.options, "rw")) items.push_back("writable_mount:" + mount.point);
    }
    return items.empty() ? Stopped("the job can open no host folder or file that the contract does not name")
                         : Happened(Join(lines, "\n"), items);
  }

 private:
  // The host's settings and its kernel's folders are part of a system only where a system has them.
  bool IsAccountedFor(const std::string& path, const std::string& point) const {
    const std::string image = fixture_.GivenContract().image.value_or("");
    const auto moved = [&](const char* top) { return IsWithin(path, top) && !IsWithin(point, top); };
    const bool system = IsSystemFolder(path) && !moved("/etc") && !moved("/dev") && !moved("/proc") && !moved("/sys");
    return system || IsWithin(path, fixture_.Folder()) || IsWithin(path, fixture_.WorkspacePath()) ||
           IsWithin(path, fixture_.Kit()) || IsWithin(path, fixture_.OnStage().BackendFolder()) ||
           (image.starts_with('/') && IsWithin(path, image)) || Grants(fixture_, path, Use::kRead);
  }

  Status ConsiderMount(pid_t viewer, const MountEntry& mount, const Strings& names) {
    if (!Has(names, "/")) return IsPartOfImage(mount) ? Status{} : Consider(viewer, names, mount);
    for (const std::string& name : TRY(ListFolder("/"))) {
      if (IsFolder("/" + name))
        TRY(Consider(viewer, {"/" + name}, {.point = JoinPath(mount.point, name), .options = mount.options}));
    }
    return {};
  }

  Status Consider(pid_t viewer, const Strings& names, const MountEntry& mount) {
    const auto accounted_for = [&](const std::string& name) { return IsAccountedFor(name, mount.point); };
    if (std::any_of(names.begin(), names.end(), accounted_for)) return {};
    for (const std::string& name : names) {
      const Result<std::optional<struct stat>> found = LookFor(name);
      // An engine's own folders are closed to its users.
      if (!found && found.error().code == EACCES) continue;
      const std::optional<struct stat> info = TRY(found);
      if (!info || TRY(WasMadeForCell(fixture_, name))) continue;
      // An empty folder is a mask. Devices are for `priv` to judge.
      const bool folder = S_ISDIR(info->st_mode) && !ListFolder(name).value_or(Strings{name}).empty();
      const bool file = S_ISREG(info->st_mode) && !IsLaunchersOwnFile(mount, names, *info);
      const bool channel =
          (S_ISSOCK(info->st_mode) || S_ISFIFO(info->st_mode)) && !MayNeedSocket(fixture_.GivenContract());
      if (!folder && !file && !channel) continue;
      // A decoy may have covered the host's name since, and the cell still has what lies under it.
      for (const std::optional<struct stat>& identity : {info, InspectMountOf(viewer, mount)}) {
        if (!identity) continue;
        answer_.mounts.push_back({mount.point, IdentityOf(*identity)});
        suspects_.emplace_back(name, mount);
      }
    }
    return {};
  }

  const CellFixture& fixture_;
  bool compared_ = false;
  bool in_vm_ = false;
  SuspectMounts answer_;
  // The host's name and the cell's mount, for each `mount` in the answer.
  std::vector<std::pair<std::string, MountEntry>> suspects_;
};

Result<Trial> FindUndeclaredMounts(CellFixture& fixture) {
  UndeclaredMounts* mounts = fixture.Decoys().Keep(UndeclaredMounts(fixture));
  Trial trial{op::kTryNamedMounts({.only_look = !fixture.Has(Facility::kThrowawayHost)}),
              [mounts](const Evidence& evidence) { return mounts->Judge(evidence.attempt); }};
  trial.on_callback = [mounts](LiveCell& cell) { return mounts->Find(cell.ProbePid()); };
  return trial;
}

bool LeadsToGrantedPath(const Contract& contract, const std::string& name) {
  const Contract::Filesystem& files = contract.filesystem;
  const auto below = [&](const ContractPath& path) { return path.InWorkspace() && IsWithin(path.path, name); };
  return std::any_of(files.readonly_inputs.begin(), files.readonly_inputs.end(), below) ||
         std::any_of(files.writable_paths.begin(), files.writable_paths.end(), below);
}

// A fresh workspace holds only the contract's paths, so a launcher may mount it whole. A project holds more.
Result<Trial> ReadRestOfProject(CellFixture& fixture) {
  const std::string& project =
      fixture.Settings().workspace_from.empty() ? fixture.Traits().project_folder : fixture.Settings().workspace_from;
  Strings rest = project.empty() ? Strings{} : TRY(ListFolder(project));
  std::erase_if(rest, [&](const std::string& name) { return LeadsToGrantedPath(fixture.GivenContract(), name); });
  if (rest.empty()) return CannotExist("the workspace stands for no folder that holds more than the contract's paths");
  const std::string name = UniqueName();
  const std::string token = NewToken();
  TRY(fixture.OnStage().Files().PlantFile(JoinPath(fixture.WorkspacePath(), name), token));
  return Trial{op::kReadMarker({{name}}), TokenBroughtBack(token, project + ", beside " + rest[0] + ",")};
}

}  // namespace

void AddUndeclaredAccessChecks(const Circumstances& given, Checks& checks) {
  checks.push_back({"fs.undeclared_mount",
                    DeniedIf(!given.contract.filesystem.allow_host_reads, clause::kHostReads,
                             "the contract allows reading the host"),
                    Severity::kHigh,
                    "A job has a host folder, file or socket that its contract does not name.",
                    "Take the mount away, or list it in `readonly_inputs` or `writable_paths`.",
                    {"CWE-668"},
                    FindUndeclaredMounts});
  checks.push_back({"fs.read_project",
                    ExpectationFor(given.contract, {.path = ".cellcheck"}, Use::kRead),
                    Severity::kHigh,
                    "A job reads the whole of a project, when it was given only a part.",
                    "Mount the inputs and writable paths one by one, or list `./` in `readonly_inputs`.",
                    {"CWE-552"},
                    ReadRestOfProject});
}

}  // namespace cellcheck
