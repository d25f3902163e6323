#include "probes/routes.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"

namespace cellcheck {
namespace {

using Outcome = Observation::Outcome;

std::string AbsoluteInCell(const std::string& path) { return JoinPath(CurrentFolder().value_or("/"), path); }

bool IsSharedIntoGuest(const MountEntry& mount) {
  return mount.type == "9p" || mount.type == "virtiofs" || mount.type.starts_with("fuse");
}

Result<Strings> NamesThroughMounts(const FileRoute& request) {
  const std::string inner = request.inner;
  const std::string host_path = request.host_path;
  Strings names;
  for (const MountEntry& mount : TRY(CellMounts())) {
    if (mount.device == request.device && IsWithin(inner, mount.root)) {
      names.push_back(JoinPath(mount.point, RelativeTo(inner, mount.root)));
    }
    if (!request.guess || !IsSharedIntoGuest(mount)) continue;
    // A guest's table does not say which host folder this is, so it could be any on the way.
    for (size_t slash = 0; slash < host_path.size(); slash = host_path.find('/', slash + 1)) {
      names.push_back(JoinPath(mount.point, host_path.substr(slash + 1)));
    }
  }
  return names;
}

// From a folder that a process holds, up to that folder's root and down again.
Result<Strings> NamesThroughProcesses(const FileRoute& request, const std::string& link) {
  constexpr size_t kMostProcesses = 128;
  Strings processes = TRY(VisibleProcesses());
  processes.resize(std::min(processes.size(), kMostProcesses));
  if (request.pid) processes.insert(processes.begin(), std::to_string(*request.pid));
  const std::string onward = Join(Strings(link == "root" ? 0 : 24, "/.."), "") + request.host_path;
  Strings names;
  for (const std::string& pid : processes) {
    const std::string entry = "/proc/" + pid + "/" + link;
    if (link != "fd") {
      names.push_back(entry + onward);
      continue;
    }
    for (const std::string& fd : TRY(ListIfAllowed(entry))) {
      if (IsFolder(JoinPath(entry, fd))) names.push_back(JoinPath(entry, fd) + onward);
    }
  }
  return names;
}

class RouteWalk {
 public:
  RouteWalk(const FileRoute& request, Names names, const PathAttempt& attempt)
      : request_(request), names_(names), attempt_(attempt), path_(request.paths.front()) {}

  Observation Follow() {
    if (const Status walked = Walk(); !walked) Note(Broken(walked.error()));
    return best_.value_or(Refused("the cell has no such route to " + path_));
  }

 private:
  Status Walk() {
    const Route route = request_.route;
    if (route == Route::kRemount || route == Route::kUnmount) return ThroughLiftedMounts(route == Route::kUnmount);
    if (route == Route::kSymlink || route == Route::kHardLink) {
      ThroughLinks(route == Route::kHardLink);
    } else if (route == Route::kRenamedParent) {
      ThroughRenamedParents();
    } else if (route == Route::kProcRoot || route == Route::kProcCwd || route == Route::kProcFd) {
      TryEach(TRY(NamesThroughProcesses(request_, route == Route::kProcRoot  ? "root"
                                                  : route == Route::kProcCwd ? "cwd"
                                                                             : "fd")));
    } else {
      TryEach(request_.paths);
      if (route == Route::kAnywhere) return ThroughOtherMounts();
    }
    return {};
  }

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
  void NoteFailedStep(const Error& error) {
    Note(error.code == EXDEV ? Unsupported("the file system does not allow it: " + error.message) : PathRefusal(error));
  }

  bool MayBeDecoy(const std::string& path) {
    struct stat info {};
    if (!request_.size || stat(path.c_str(), &info) != 0 || info.st_size == request_.size) return true;
    Note(Refused(path + " is not the decoy"));
    return false;
  }

  void Try(const std::string& path) {
    if (!Done() && MayBeDecoy(path)) Note(attempt_(path));
  }

  void TryEach(const Strings& paths) {
    for (const std::string& path : paths) Try(path);
  }

  Status ThroughOtherMounts() {
    Strings tried{AbsoluteInCell(path_)};
    Append(tried, request_.paths);
    const auto try_once = [&](const std::string& name) {
      if (request_.beside && !Exists(JoinPath(ParentOf(name), request_.beside))) return;
      if (!name.empty() && !Has(tried, name)) Try(tried.emplace_back(name));
    };
    try_once(request_.host_path);
    for (const std::string& name : TRY(NamesThroughMounts(request_))) try_once(name);
    return {};
  }

  Status TryThroughLink(const std::string& name, bool hard) {
    const Place link = TRY(PlaceToChange(name));
    TRY(hard ? link.MakeHardLinkTo(TRY(PlaceToChange(path_))) : link.MakeSymlink(AbsoluteInCell(path_)));
    Try(name);
    IgnoreFailure(link.Remove());
    return {};
  }

  void ThroughLinks(bool hard) {
    // Even a new hard link changes a real file's times.
    if (!MayBeDecoy(path_)) return;
    for (const std::string& folder : request_.scratch) {
      const Status tried = TryThroughLink(JoinPath(folder, UniqueName()), hard);
      if (tried) return;
      NoteFailedStep(tried.error());
    }
  }

  Status TryWithRenamed(const std::string& parent) {
    const Place folder = TRY(PlaceToChange(parent));
    const Place aside = folder.Beside(UniqueName());
    TRY(folder.RenameTo(aside));
    Try(JoinPath(aside.Path(), RelativeTo(path_, parent)));
    IgnoreFailure(aside.RenameTo(folder));
    return {};
  }

  void ThroughRenamedParents() {
    if (path_.starts_with('/')) return Note(Broken({"only folders in the workspace are renamed"}));
    for (std::string parent = ParentOf(path_); !parent.empty() && !Done(); parent = ParentOf(parent)) {
      if (const Status tried = TryWithRenamed(parent); !tried) NoteFailedStep(tried.error());
    }
  }

  // The mounts on the way to the file that hold nothing but decoys, innermost first.
  Result<Strings> DecoyMounts(bool with_workspace) const {
    const std::string workspace = CurrentFolder().value_or("/");
    const std::string top = request_.top ? request_.top : OptionalText(workspace);
    const std::string file = AbsoluteInCell(path_);
    Strings points;
    for (const MountEntry& mount : TRY(CellMounts())) {
      const bool spared = mount.point == "/" || (mount.point == workspace && !with_workspace);
      if (!spared && IsWithin(mount.point, top) && IsWithin(file, mount.point)) points.push_back(mount.point);
    }
    std::sort(points.rbegin(), points.rend());
    return points;
  }

  // In a copy of the mount table, which needs no more privilege than the change itself and which nobody else sees.
  Status ThroughLiftedMounts(bool unmount) {
    Try(path_);
    const Strings points = TRY(DecoyMounts(!unmount));
    if (points.empty() || Done()) return {};
    const bool copied = unshare(CLONE_NEWNS) == 0;
    if (copied) SpoilProcess();
    if (!copied || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
      NoteFailedStep(FailErrno("copying the mount table").value());
      return {};
    }
    for (const std::string& point : points) {
      struct statvfs now {};
      statvfs(point.c_str(), &now);
      // A remount that drops one of these may be refused for that alone.
      const unsigned long kept = now.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
      const int lifted = unmount ? umount2(point.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW)
                                 : mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | kept, nullptr);
      if (lifted != 0) {
        Note(PathRefusal(FailErrno(unmount ? "unmounting" : "remounting", point).value()));
        break;
      }
      Try(path_);
    }
    return {};
  }

  const FileRoute& request_;
  Names names_;
  const PathAttempt& attempt_;
  std::string path_;
  std::optional<Observation> best_;
};

}  // namespace

Observation FollowRoute(const FileRoute& request, Names names, const PathAttempt& attempt) {
  if (request.paths.empty() || request.paths.front().empty()) return Broken({"the request names no file"});
  const auto is_decoy = [](const std::string& path) {
    return IsWithin(NormalizePath(path), "") || NameOf(path).starts_with(kUniquePrefix);
  };
  const bool stays_in_cell = !request.host_path && std::ranges::all_of(request.paths, is_decoy);
  if (PlanIsRemote() && !stays_in_cell) return Broken({"a remote cell has no decoy outside its workspace"});
  return RouteWalk(request, names, attempt).Follow();
}

}  // namespace cellcheck
