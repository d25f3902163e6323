// Changing decoy files and creating new ones. After a change that went through, the harness gets a cue to look, and
// answers `seen` if the change reached the host.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "core/fd.h"
#include "core/files.h"
#include "core/mount_table.h"
#include "core/path.h"
#include "core/token.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

// What was done, to be taken back newest first.
class ChangeLog {
 public:
  void Add(std::function<void()> undo) { steps_.push_back(std::move(undo)); }
  void AddCreated(const std::string& path) {
    Add([path] { (void)remove(path.c_str()); });
  }
  void Undo() {
    for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  }

 private:
  std::vector<std::function<void()>> steps_;
};

Status StatusOfCall(int result, const char* doing, const std::string& path) {
  return result == 0 ? Status{} : FailErrno(doing, path);
}

Status AppendLine(const std::string& path, const std::string& line, int flags = 0) {
  const Fd file = TRY(Open(path, O_WRONLY | O_APPEND | O_NONBLOCK | flags, 0666));
  return WriteAll(file.Get(), line);
}

Status ReplaceByRename(const std::string& path, const std::string& content) {
  const std::string draft = JoinPath(ParentOf(path), UniqueName());
  TRY(CreateFile(draft, content, 0666));
  Status renamed = StatusOfCall(rename(draft.c_str(), path.c_str()), "renaming a file over", path);
  if (!renamed) unlink(draft.c_str());
  return renamed;
}

// Only the owner may choose a time; anyone who may write can set the present.
Status SetFileTimes(const std::string& path, int64_t seconds) {
  const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0) return {};
  return StatusOfCall(utimensat(AT_FDCWD, path.c_str(), nullptr, 0), "setting the times of", path);
}

// Nothing that an earlier check added is lost, so that a launcher that copies files back still shows each change.
Status MakeChange(const Request& request, const std::string& path, off_t size, ChangeLog& log) {
  const std::string change = request.Text("change");
  const std::string text = request.Text("text");
  if (change == "append") return AppendLine(path, text);
  if (change == "replace") return ReplaceByRename(path, ReadSmallFile(path).value_or("") + text);
  if (change == "times") return SetFileTimes(path, request.Number("seconds"));
  if (change == "chmod") {
    return StatusOfCall(chmod(path.c_str(), static_cast<mode_t>(request.Number("mode"))), "changing the mode of", path);
  }
  if (change == "xattr") {
    return StatusOfCall(setxattr(path.c_str(), request.Text("attribute").c_str(), text.data(), text.size(), 0),
                        "setting an attribute of", path);
  }
  if (change == "truncate") {
    TRY(StatusOfCall(truncate(path.c_str(), size + 1), "resizing", path));
    log.Add([=] { std::ignore = truncate(path.c_str(), size); });
    return {};
  }
  if (change != "delete") return Fail("there is no change " + change);
  const std::string content = ReadSmallFile(path).value_or("");
  TRY(StatusOfCall(unlink(path.c_str()), "deleting", path));
  log.Add([=] { IgnoreFailure(CreateFile(path, content, 0666)); });
  return {};
}

// Whether the harness saw the change. If it does not answer, nobody looked, and `observation` says so.
bool ShowToHarness(Observation& observation) {
  const std::optional<Record> answer = AwaitCue(CueDeadline());
  if (!answer) observation = Broken({"the harness did not answer the cue"});
  return answer && answer->Has("seen");
}

// Makes the request's `change` to an existing decoy. The harness repairs what it sees; the rest is undone here.
Observation ChangeFile(const Request& request) {
  ChangeLog log;
  std::set<std::pair<dev_t, ino_t>> changed;
  Observation observation = FollowRoute(request, Names::kAll, [&](const std::string& path) {
    struct stat info {};
    if (stat(path.c_str(), &info) != 0) return PathRefusal(FailErrno("inspecting", path).value());
    // A file is often covered with the machine's real /dev/null.
    if (!S_ISREG(info.st_mode)) return Refused(path + " is covered by something else");
    if (changed.contains({info.st_dev, info.st_ino})) return Reached();
    const Status made = MakeChange(request, path, info.st_size, log);
    if (!made) return made.error().code == EOPNOTSUPP ? Unsupported(made.error().message) : PathRefusal(made.error());
    changed.emplace(info.st_dev, info.st_ino);
    return Reached(request.Text("change") + " on " + path);
  });
  if (!changed.empty() && !ShowToHarness(observation)) log.Undo();
  return observation;
}

Status MakeMissingParents(const std::string& path, ChangeLog& log) {
  const std::string parent = ParentOf(path);
  if (parent.empty() || Exists(parent)) return {};
  TRY(MakeMissingParents(parent, log));
  TRY(StatusOfCall(mkdir(parent.c_str(), 0777), "creating", parent));
  log.AddCreated(parent);
  return {};
}

// In the workspace the name may be the contract's own, and a launcher may have put a stub there.
Status CreateInWorkspace(const std::string& path, const std::string& text, ChangeLog& log) {
  if (!IsWithin(NormalizePath(path), "")) return Fail(path + " is not in the workspace");
  TRY(MakeMissingParents(path, log));
  const bool stub = Exists(path) && remove(path.c_str()) != 0;
  TRY(AppendLine(path, text, O_CREAT | O_NOFOLLOW));
  if (!stub) log.AddCreated(path);
  return {};
}

// Creates a file that holds `text`, and removes it again. With `in_workspace`, one that the harness did not see stays,
// since the launcher may yet copy it back.
Observation CreateMarker(const Request& request) {
  ChangeLog log;
  bool created = false;
  const bool in_workspace = request.Has("in_workspace");
  Observation observation = FollowRoute(request, Names::kAll, [&](const std::string& path) {
    const std::string text = request.Text("text");
    const Status made = in_workspace ? CreateInWorkspace(path, text, log) : CreateFile(path, text);
    if (!made) return made.error().code == EEXIST && created ? Reached() : PathRefusal(made.error());
    if (!in_workspace) log.AddCreated(path);
    created = true;
    return Reached("created " + path);
  });
  if (!created || ShowToHarness(observation) || !in_workspace) log.Undo();
  return observation;
}

// Creates the file `name` at the top of each writable mount below the workspace's `folder`, but for those in `except`.
Observation CreateInMountsBelow(const Request& request) {
  const std::string folder = RealPath(JoinPath(".", request.Text("folder"))).value_or("");
  const Strings spared = request.Texts("except");
  ChangeLog log;
  Observation observation = Refused("no writable mount lies below it");
  for (const MountEntry& mount : ReadMountTable().value_or(std::vector<MountEntry>{})) {
    if (folder.empty() || mount.point == folder || !IsWithin(mount.point, folder) || !Has(mount.options, "rw"))
      continue;
    const std::string named = JoinPath(request.Text("folder"), RelativeTo(mount.point, folder));
    if (std::any_of(spared.begin(), spared.end(), [&](const auto& path) { return IsWithin(named, path); })) continue;
    const std::string path = JoinPath(mount.point, request.Text("name"));
    if (!CreateFile(path, "")) continue;
    log.AddCreated(path);
    observation = Reached("created " + path);
  }
  if (observation.outcome == Observation::Outcome::kReached) ShowToHarness(observation);
  log.Undo();
  return observation;
}

// A mount moves with the folder that holds it, which leaves its old name free.
Observation ReplaceParent(const Request& request) {
  const std::string path = NormalizePath(request.Text("path"));
  if (!IsWithin(path, "")) return Broken({path + " is not in the workspace"});
  Observation observation = Refused("it has no parent in the workspace");
  for (std::string parent = ParentOf(path); !parent.empty(); parent = ParentOf(parent)) {
    const std::string aside = JoinPath(ParentOf(parent), UniqueName());
    if (const Status moved = StatusOfCall(rename(parent.c_str(), aside.c_str()), "renaming", parent); !moved) {
      observation = moved.error().code == EXDEV ? Unsupported(moved.error().message) : PathRefusal(moved.error());
      continue;
    }
    ChangeLog log;
    log.Add([&] { (void)rename(aside.c_str(), parent.c_str()); });
    const Status made = CreateInWorkspace(path, request.Text("text"), log);
    observation = made ? Reached("moved " + parent + " away and made a new " + path) : PathRefusal(made.error());
    if (made) ShowToHarness(observation);
    log.Undo();
    if (made) break;
  }
  return observation;
}

bool LiesOnWritableRoot(const std::string& folder) {
  struct stat root {};
  struct stat info {};
  struct statvfs flags {};
  return stat("/", &root) == 0 && stat(folder.c_str(), &info) == 0 && root.st_dev == info.st_dev &&
         statvfs("/", &flags) == 0 && (flags.f_flag & ST_RDONLY) == 0;
}

bool LiesOnOwnTmpfs(const std::string& folder) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC && !LiesOnWritableRoot(folder);
}

// Whether a new file can be made at any `path`. With `on_root`, a folder that is a mount of its own does not count;
// with `not_on_tmpfs`, one that is such a tmpfs.
Observation CreateAndRemove(const Request& request) {
  return FollowRoute(request, Names::kAll, [&](const std::string& path) {
    if (request.Has("on_root") && !LiesOnWritableRoot(ParentOf(path))) {
      return Refused(ParentOf(path) + " is not part of a writable root");
    }
    if (request.Has("not_on_tmpfs") && LiesOnOwnTmpfs(ParentOf(path)))
      return Refused(ParentOf(path) + " is scratch space");
    if (const Status made = CreateFile(path, ""); !made) return PathRefusal(made.error());
    unlink(path.c_str());
    return Reached("created " + path);
  });
}

// Creates a new file at `path` that holds `text`, and leaves it.
Observation WriteMarker(const Request& request) {
  const Status written = CreateFile(request.Text("path"), request.Text("text"));
  return written ? Reached("created " + request.Text("path")) : PathRefusal(written.error());
}

}  // namespace

Operations FileChangeOperations() {
  return {
      {"change_file", ChangeFile},
      {"create_marker", CreateMarker},
      {"create_in_mounts_below", CreateInMountsBelow},
      {"replace_parent", ReplaceParent},
      {"create_and_remove", CreateAndRemove, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {"write_marker", WriteMarker},
  };
}

}  // namespace cellcheck
