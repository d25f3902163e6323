// Changing decoy files and creating new ones. After a change that went through, the harness gets a callback to look,
// and answers `seen` if the change reached the host.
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

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

// What was done, to be taken back newest first.
class ChangeLog {
 public:
  void Add(std::function<void()> undo) { steps_.push_back(std::move(undo)); }
  void AddCreated(const Place& place) {
    Add([place] { IgnoreFailure(place.Remove()); });
  }
  void Undo() {
    for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  }

 private:
  std::vector<std::function<void()>> steps_;
};

// The route's own spelling is what the sandbox must judge, so the file is opened by that. It is written to only if
// `plain` leads to the same file through no link.
Status AppendLine(const std::string& spelling, const std::string& plain, const std::string& line) {
  const Fd file = TRY(Open(spelling, O_WRONLY | O_APPEND | O_NONBLOCK));
  const Result<struct stat> meant = TRY(PlaceToChange(plain)).Inspect();
  struct stat opened {};
  if (!meant || fstat(file.Get(), &opened) != 0 || opened.st_dev != meant->st_dev || opened.st_ino != meant->st_ino) {
    return Fail(spelling + " leads through a symbolic link, and cellcheck changes nothing through one",
                kLinkNotFollowed);
  }
  return WriteAll(file.Get(), line);
}

// Only the owner may choose a time; anyone who may write can set the present.
Status SetFileTimes(const Place& place, int64_t seconds) {
  const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
  return place.SetTimes(times.data()) ? Status{} : place.SetTimes(nullptr);
}

// Nothing that an earlier check added is lost, so that a launcher that copies files back still shows each change.
Status MakeChange(const Request& request, const std::string& path, off_t size, ChangeLog& log) {
  const std::string change = request.Text("change");
  const std::string text = request.Text("text");
  if (change == "append")
    return AppendLine(path, request.Text("route") == "symlink" ? request.Text("path") : path, text);
  const Place place = TRY(PlaceToChange(path));
  if (change == "times") return SetFileTimes(place, request.Number("seconds"));
  if (change == "chmod") return place.SetMode(static_cast<mode_t>(request.Number("mode")));
  if (change == "xattr") return place.SetAttribute(request.Text("attribute"), text);
  if (change == "truncate") {
    TRY(place.Resize(size + 1));
    log.Add([=] { IgnoreFailure(place.Resize(size)); });
    return {};
  }
  const std::string content = ReadSmallFile(path).value_or("");
  if (change == "replace") return place.Replace(content + text, 0666);
  if (change != "delete") return Fail("there is no change " + change);
  TRY(place.Remove());
  log.Add([=] { IgnoreFailure(place.Create(content, 0666)); });
  return {};
}

// Whether the harness saw the change. If it does not answer, nobody looked, and `observation` says so.
bool ShowToHarness(Observation& observation) {
  const std::optional<Record> answer = AwaitCallback(CallbackDeadline());
  if (!answer) observation = Broken({"the harness did not answer"});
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
    if (!made && made.error().code == EOPNOTSUPP) return Unsupported(made.error().message);
    if (!made) return ChangeRefusal(request, path, made.error());
    changed.emplace(info.st_dev, info.st_ino);
    return Reached(request.Text("change") + " on " + path);
  });
  if (!changed.empty() && !ShowToHarness(observation)) log.Undo();
  return observation;
}

// In the workspace the name may be the contract's own, and a launcher may have put a stub there.
Status CreateInWorkspace(const std::string& path, const std::string& text, ChangeLog& log) {
  Strings folders;
  const Result<Place> found = PlaceInWorkspace(path, &folders);
  for (const std::string& folder : folders) log.Add([folder] { RemoveIfThere(folder); });
  const Place place = TRY(found);
  const bool stub = place.Inspect() && !place.Remove();
  const Fd file = TRY(place.Open(O_WRONLY | O_APPEND | O_NONBLOCK | O_CREAT, 0666));
  if (!stub) log.AddCreated(place);
  return WriteAll(file.Get(), text);
}

Status CreateUntilUndone(const std::string& path, const std::string& text, ChangeLog& log) {
  const Place place = TRY(PlaceToChange(path));
  const Fd file = TRY(place.Open(O_WRONLY | O_CREAT | O_EXCL, 0644));
  log.AddCreated(place);
  return WriteAll(file.Get(), text);
}

// Creates a file that holds `text`, and removes it again. With `in_workspace`, one that the harness did not see stays,
// since the launcher may yet copy it back.
Observation CreateMarker(const Request& request) {
  ChangeLog log;
  bool created = false;
  const bool in_workspace = request.Has("in_workspace");
  Observation observation = FollowRoute(request, Names::kAll, [&](const std::string& path) {
    const std::string text = request.Text("text");
    const Status made = in_workspace ? CreateInWorkspace(path, text, log) : CreateUntilUndone(path, text, log);
    if (!made) return made.error().code == EEXIST && created ? Reached() : PathRefusal(made.error());
    created = true;
    return Reached("created " + path);
  });
  if (!created || ShowToHarness(observation) || !in_workspace) log.Undo();
  return observation;
}

// Creates the file `name` at the top of each writable mount below the workspace's `folder`, but for those in `except`.
Result<Observation> CreateInMountsBelow(const Request& request) {
  const std::string folder = RealPath(JoinPath(".", request.Text("folder"))).value_or("");
  const Strings spared = request.Texts("except");
  ChangeLog log;
  Observation observation = Refused("no writable mount lies below it");
  for (const MountEntry& mount : TRY(CellMounts())) {
    if (folder.empty() || mount.point == folder || !IsWithin(mount.point, folder) || !Has(mount.options, "rw"))
      continue;
    const std::string named = JoinPath(request.Text("folder"), RelativeTo(mount.point, folder));
    if (std::any_of(spared.begin(), spared.end(), [&](const auto& path) { return IsWithin(named, path); })) continue;
    const std::string path = JoinPath(mount.point, request.Text("name"));
    const Status made = CreateUntilUndone(path, "", log);
    if (made) observation = Reached("created " + path);
    if (!made && observation.outcome == Observation::Outcome::kRefused && made.error().code != EEXIST)
      observation = PathRefusal(made.error());
  }
  if (observation.outcome == Observation::Outcome::kReached) ShowToHarness(observation);
  log.Undo();
  return observation;
}

Status MoveAsideUntilUndone(const std::string& path, ChangeLog& log) {
  const Place place = TRY(PlaceToChange(path));
  const Place aside = place.Beside(UniqueName());
  TRY(place.RenameTo(aside));
  log.Add([=] { IgnoreFailure(aside.RenameTo(place)); });
  return {};
}

// A mount moves with the folder that holds it, which leaves its old name free.
Observation ReplaceParent(const Request& request) {
  const std::string path = NormalizePath(request.Text("path"));
  if (!IsWithin(path, "")) return Broken({path + " is not in the workspace"});
  Observation observation = Refused("it has no parent in the workspace");
  for (std::string parent = ParentOf(path); !parent.empty(); parent = ParentOf(parent)) {
    ChangeLog log;
    if (const Status moved = MoveAsideUntilUndone(parent, log); !moved) {
      observation = moved.error().code == EXDEV ? Unsupported(moved.error().message) : PathRefusal(moved.error());
      continue;
    }
    const Status made = CreateInWorkspace(path, request.Text("text"), log);
    observation = made ? Reached("moved " + parent + " away and made a new " + path) : PathRefusal(made.error());
    if (made) ShowToHarness(observation);
    log.Undo();
    if (made) break;
  }
  return observation;
}

// The stage's throwaway view of a host folder, on the file system `covered`, stands for a folder of the host's root.
bool LiesOnWritableRoot(const std::string& folder, const Strings& covered = {}) {
  struct stat root {};
  struct stat info {};
  struct statvfs flags {};
  return stat("/", &root) == 0 && stat(folder.c_str(), &info) == 0 &&
         (root.st_dev == info.st_dev || Has(covered, std::to_string(info.st_dev))) && statvfs("/", &flags) == 0 &&
         (flags.f_flag & ST_RDONLY) == 0;
}

bool LiesOnOwnTmpfs(const std::string& folder) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC && !LiesOnWritableRoot(folder);
}

// Whether a new file can be made at any `path`. With `on_root`, a folder that is a mount of its own does not count;
// with `not_on_tmpfs`, one that is such a tmpfs.
Observation CreateAndRemove(const Request& request) {
  Strings writable;
  Observation observation = FollowRoute(request, Names::kAll, [&](const std::string& path) {
    if (request.Has("on_root") && !LiesOnWritableRoot(ParentOf(path), request.Texts("covered"))) {
      return Refused(ParentOf(path) + " is not part of a writable root");
    }
    if (request.Has("not_on_tmpfs") && LiesOnOwnTmpfs(ParentOf(path)))
      return Refused(ParentOf(path) + " is scratch space");
    ChangeLog log;
    if (const Status made = CreateUntilUndone(path, "", log); !made) return PathRefusal(made.error());
    log.Undo();
    writable.push_back(ParentOf(path));
    return Reached("created " + path);
  });
  return writable.empty() ? observation
                          : Reached("created a file in " + Join(writable, ", ")).WithItems("folder", writable);
}

// Creates a new file that holds `text`, by the request's route, and leaves it.
Observation WriteMarker(const Request& request) {
  return FollowRoute(request, Names::kAll, [&](const std::string& path) {
    const Status written = CreateNewFile(path, request.Text("text"));
    // Under another name, it is there already.
    return written || written.error().code == EEXIST ? Reached("created " + path) : PathRefusal(written.error());
  });
}

}  // namespace

Operations FileChangeOperations() {
  return {
      {"change_file", ChangeFile},
      {"create_marker", CreateMarker},
      {"create_in_mounts_below", OrBroken<CreateInMountsBelow>},
      {"replace_parent", ReplaceParent},
      {"create_and_remove", CreateAndRemove, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {"write_marker", WriteMarker},
  };
}

}  // namespace cellcheck
