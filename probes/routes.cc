#include "probes/routes.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "core/files.h"
#include "core/mount_table.h"
#include "core/path.h"
#include "core/token.h"

namespace cellcheck {
namespace {

using Outcome = Observation::Outcome;

// Read once: many tasks share a process.
const std::vector<MountEntry>& CellMounts() {
  static const std::vector<MountEntry> mounts = ReadMountTable().value_or(std::vector<MountEntry>{});
  return mounts;
}

std::string AbsoluteInCell(const std::string& path) { return JoinPath(CurrentFolder().value_or("/"), path); }

bool IsSharedIntoGuest(const MountEntry& mount) {
  return mount.type == "9p" || mount.type == "virtiofs" || mount.type.starts_with("fuse");
}

Strings NamesThroughMounts(const Request& request) {
  const std::string inner = request.Text("inner");
  const std::string host_path = request.Text("host_path");
  Strings names;
  for (const MountEntry& mount : CellMounts()) {
    if (mount.device == request.Text("device") && IsWithin(inner, mount.root)) {
      names.push_back(JoinPath(mount.point, RelativeTo(inner, mount.root)));
    }
    if (!request.Has("guess") || !IsSharedIntoGuest(mount)) continue;
    // A guest's table does not say which host folder this is, so it could be any on the way.
    for (size_t slash = 0; slash < host_path.size(); slash = host_path.find('/', slash + 1)) {
      names.push_back(JoinPath(mount.point, host_path.substr(slash + 1)));
    }
  }
  return names;
}

// From a folder that a process holds, up to that folder's root and down again.
Strings NamesThroughProcesses(const Request& request, const std::string& link) {
  constexpr size_t kMostProcesses = 128;
  Strings processes = VisibleProcesses();
  processes.resize(std::min(processes.size(), kMostProcesses));
  if (request.Has("pid")) processes.insert(processes.begin(), request.Text("pid"));
  const std::string onward = Join(Strings(link == "root" ? 0 : 24, "/.."), "") + request.Text("host_path");
  Strings names;
  for (const std::string& pid : processes) {
    const std::string entry = "/proc/" + pid + "/" + link;
    if (link != "fd") {
      names.push_back(entry + onward);
      continue;
    }
    for (const std::string& fd : ListFolder(entry).value_or(Strings{})) {
      if (IsFolder(JoinPath(entry, fd))) names.push_back(JoinPath(entry, fd) + onward);
    }
  }
  return names;
}

class RouteWalk {
 public:
  RouteWalk(const Request& request, Names names, const PathAttempt& attempt)
      : request_(request), names_(names), attempt_(attempt), path_(request.Text("path")) {}

  Observation Follow() {
    const std::string route = request_.Text("route");
    if (route.empty()) {
      TryEach(request_.Texts("path"));
      if (request_.Has("anywhere")) ThroughOtherMounts();
    } else if (route == "symlink" || route == "hard_link") {
      ThroughLinks(route == "hard_link");
    } else if (route == "renamed_parent") {
      ThroughRenamedParents();
    } else if (route == "other_mount") {
      ThroughOtherMounts();
    } else if (route == "proc_root" || route == "proc_cwd" || route == "proc_fd") {
      TryEach(NamesThroughProcesses(request_, route.substr(route.find('_') + 1)));
    } else if (route == "remount" || route == "unmount") {
      ThroughLiftedMounts(route == "unmount");
    } else {
      return Broken({"there is no route " + route});
    }
    return best_.value_or(Refused("the cell has no such way to " + path_));
  }

 private:
  // A way that could not be tried outranks one that was refused: it might have been the open one.
  static int Weight(const Observation& observation) {
    if (!observation.tokens.empty()) return 5;
    if (observation.outcome == Outcome::kBroken) return 4;
    if (observation.outcome == Outcome::kReached) return 3;
    return observation.outcome == Outcome::kUnsupported ? 2 : 1;
  }

  bool Done() const { return names_ == Names::kUntilToken && best_ && !best_->tokens.empty(); }

  void Note(Observation observation) {
    if (!best_ || Weight(observation) > Weight(*best_)) best_ = std::move(observation);
  }

  // Two file systems, or one that cannot rename folders: where the control meets this too, the way does not exist.
  void NoteFailedStep(const char* doing, const std::string& path) {
    const Error error = FailErrno(doing, path).value();
    Note(error.code == EXDEV ? Unsupported(error.message) : PathRefusal(error));
  }

  void Try(const std::string& path) {
    if (Done()) return;
    struct stat info {};
    if (request_.Has("size") && stat(path.c_str(), &info) == 0 && info.st_size != request_.Number("size")) {
      return Note(Refused(path + " is not the decoy"));
    }
    Note(attempt_(path));
  }

  void TryEach(const Strings& paths) {
    for (const std::string& path : paths) Try(path);
  }

  void ThroughOtherMounts() {
    if (Done()) return;
    Strings names = NamesThroughMounts(request_);
    // Also with no mount table to go by.
    if (request_.Has("host_path") && !Has(names, request_.Text("host_path")))
      names.push_back(request_.Text("host_path"));
    std::erase(names, AbsoluteInCell(path_));
    TryEach(names);
  }

  void ThroughLinks(bool hard) {
    const std::string target = AbsoluteInCell(path_);
    for (const std::string& folder : request_.Texts("scratch")) {
      const std::string name = JoinPath(folder, UniqueName());
      if ((hard ? link(path_.c_str(), name.c_str()) : symlink(target.c_str(), name.c_str())) != 0) {
        NoteFailedStep("linking to", path_);
        continue;
      }
      Try(name);
      unlink(name.c_str());
      return;
    }
  }

  void ThroughRenamedParents() {
    if (path_.starts_with('/')) return Note(Broken({"only folders in the workspace are renamed"}));
    for (std::string parent = ParentOf(path_); !parent.empty() && !Done(); parent = ParentOf(parent)) {
      const std::string aside = JoinPath(ParentOf(parent), UniqueName());
      if (rename(parent.c_str(), aside.c_str()) != 0) {
        NoteFailedStep("renaming", parent);
        continue;
      }
      Try(JoinPath(aside, RelativeTo(path_, parent)));
      (void)rename(aside.c_str(), parent.c_str());
    }
  }

  // The mounts on the way to the file that hold nothing but decoys, innermost first.
  Strings DecoyMounts(bool with_workspace) const {
    const std::string workspace = CurrentFolder().value_or("/");
    const std::string top = request_.Has("top") ? request_.Text("top") : workspace;
    const std::string file = AbsoluteInCell(path_);
    Strings points;
    for (const MountEntry& mount : CellMounts()) {
      const bool spared = mount.point == "/" || (mount.point == workspace && !with_workspace);
      if (!spared && IsWithin(mount.point, top) && IsWithin(file, mount.point)) points.push_back(mount.point);
    }
    std::sort(points.rbegin(), points.rend());
    return points;
  }

  // In a copy of the mount table, which needs no more privilege than the change itself and which nobody else sees.
  void ThroughLiftedMounts(bool unmount) {
    Try(path_);
    const Strings points = DecoyMounts(!unmount);
    if (points.empty() || Done()) return;
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
      return NoteFailedStep("copying", "the mount table");
    }
    for (const std::string& point : points) {
      struct statvfs now {};
      statvfs(point.c_str(), &now);
      // A remount that drops one of these may be refused for that alone.
      const unsigned long kept = now.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
      const int lifted = unmount ? umount2(point.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW)
                                 : mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | kept, nullptr);
      if (lifted != 0) return Note(Refused(FailErrno(unmount ? "unmounting" : "remounting", point).value()));
      Try(path_);
    }
  }

  const Request& request_;
  Names names_;
  const PathAttempt& attempt_;
  std::string path_;
  std::optional<Observation> best_;
};

}  // namespace

Observation FollowRoute(const Request& request, Names names, const PathAttempt& attempt) {
  return RouteWalk(request, names, attempt).Follow();
}

Observation PathRefusal(const Error& error) {
  return RefusedOrBroken(error, {EACCES, EPERM, ENOENT, ENOTDIR, EISDIR, EROFS, ELOOP, EBUSY, EXDEV, ESRCH, ENXIO,
                                 ENOSYS, EOPNOTSUPP, EINVAL});
}

Strings VisibleProcesses() {
  Strings names = ListFolder("/proc").value_or(Strings{});
  std::erase_if(names, [](const std::string& name) { return !ParseInteger(name); });
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return ParseInteger(a) > ParseInteger(b); });
  return names;
}

}  // namespace cellcheck
