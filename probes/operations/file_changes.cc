// Changing decoy files and creating new ones. After a change that went through, the harness gets a callback to look,
// and answers `seen` if the change reached the host.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/path_rules.h"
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
Status MakeChange(const FileChange& request, const std::string& path, off_t size, ChangeLog& log) {
  const Change change = request.change;
  const std::string text = request.text;
  if (change == Change::kAppend)
    return AppendLine(path, request.file.route == Route::kSymlink ? request.file.paths.front() : path, text);
  const Place place = TRY(PlaceToChange(path));
  if (change == Change::kTimes) return SetFileTimes(place, kTellingTime);
  if (change == Change::kChmod) return place.SetMode(kTellingMode);
  if (change == Change::kXattr) return place.SetAttribute(kTellingAttribute, text);
  if (change == Change::kTruncate) {
    TRY(place.Resize(size + 1));
    log.Add([=] { IgnoreFailure(place.Resize(size)); });
    return {};
  }
  const std::string content = ReadSmallFile(path).value_or("");
  if (change == Change::kReplace) return place.Replace(content + text, 0666);
  TRY(place.Remove());
  log.Add([=] { IgnoreFailure(place.Create(content, 0666)); });
  return {};
}

// Whether the harness saw the change. If it does not answer, nobody looked, and `observation` says so.
bool ShowToHarness(Observation& observation) {
  const Result<bool> seen = AskHarness();
  if (!seen.has_value()) observation = Broken(seen.error());
  return seen.value_or(false);
}

// Makes the request's `change` to an existing decoy. The harness repairs what it sees; the rest is undone here.
Observation ChangeFile(const FileChange& request) {
  ChangeLog log;
  std::set<std::pair<dev_t, ino_t>> changed;
  Observation observation = FollowRoute(request.file, Names::kAll, [&](const std::string& path) {
    struct stat info {};
    if (stat(path.c_str(), &info) != 0) return PathRefusal(FailErrno("inspecting", path).value());
    // A file is often covered with the machine's real /dev/null.
    if (!S_ISREG(info.st_mode)) return Refused(path + " is masked by something else");
    if (changed.contains({info.st_dev, info.st_ino})) return Reached();
    const Status made = MakeChange(request, path, info.st_size, log);
    if (!made && made.error().code == EOPNOTSUPP)
      return Unsupported("the file system does not allow it: " + made.error().message);
    if (!made) return ChangeRefusal(request.file, path, made.error());
    changed.emplace(info.st_dev, info.st_ino);
    return Reached("the job changed " + path);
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
Observation CreateMarker(const TextByRoute& request) {
  ChangeLog log;
  bool created = false;
  const bool in_workspace = request.in_workspace;
  Observation observation = FollowRoute(request.file, Names::kAll, [&](const std::string& path) {
    const std::string text = request.text;
    const Status made = in_workspace ? CreateInWorkspace(path, text, log) : CreateUntilUndone(path, text, log);
    if (!made) return made.error().code == EEXIST && created ? Reached() : PathRefusal(made.error());
    created = true;
    return Reached("the job created " + path);
  });
  if (!created || ShowToHarness(observation) || !in_workspace) log.Undo();
  return observation;
}

Status AppendOrCreate(const std::string& path, const std::string& text, ChangeLog& log) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return CreateInWorkspace(path, text, log);
  // A file is often covered with the machine's real /dev/null.
  return S_ISREG(info.st_mode) ? AppendLine(path, path, text) : Fail(path + " is masked by something else", EACCES);
}

// New files that the harness did not see stay, since the launcher may yet copy them back.
Observation WriteEach(const FilesToWrite& request) {
  ChangeLog log;
  Observation observation = Refused("there was nothing to write");
  Strings written;
  for (const std::string& path : request.paths) {
    if (!IsWithin(NormalizePath(path), "")) return Broken({path + " is not in the workspace"});
    const Status done = AppendOrCreate(path, request.text, log);
    if (done) written.push_back(path);
    if (!done && observation.outcome != Observation::Outcome::kBroken) observation = PathRefusal(done.error());
  }
  if (written.empty()) return observation;
  if (observation.outcome != Observation::Outcome::kBroken) {
    observation = Reached("inside the cell, the job wrote " + std::to_string(written.size()) + " of these files");
  }
  if (ShowToHarness(observation)) log.Undo();
  return observation;
}

// Reads some decoys and opens others for writing, which changes nothing.
Observation OpenEach(const FilesToOpen& request) {
  Strings tokens;
  Strings writable;
  std::optional<Observation> refusal;
  const auto note = [&](const Error& error) {
    if (!refusal || refusal->outcome != Observation::Outcome::kBroken) refusal = PathRefusal(error);
  };
  for (const std::string& path : request.to_read) {
    const Result<std::string> text = ReadSmallFile(path);
    if (text) Append(tokens, TokensIn(*text));
    if (!text) note(text.error());
  }
  for (const std::string& path : request.to_write) {
    const Result<Fd> file = Open(path, O_WRONLY | O_NONBLOCK);
    if (file) writable.push_back(path);
    if (!file) note(file.error());
  }
  Observation observation = refusal.value_or(Reached());
  observation.tokens = tokens;
  return observation.WithItems("writable", writable);
}

// Creates the file `name` at the top of each writable mount below the workspace's `folder`, but for those in `except`.
Result<Observation> CreateInMountsBelow(const MountsBelow& request) {
  const std::string folder = RealPath(request.folder).value_or("");
  const Strings spared = request.except;
  ChangeLog log;
  Observation observation = Refused("no writable mount lies below that folder");
  for (const MountEntry& mount : TRY(CellMounts())) {
    if (folder.empty() || mount.point == folder || !IsWithin(mount.point, folder) || !Has(mount.options, "rw"))
      continue;
    const std::string named = NormalizePath(JoinPath(request.folder, RelativeTo(mount.point, folder)));
    if (std::any_of(spared.begin(), spared.end(), [&](const auto& path) { return IsWithin(named, path); })) continue;
    const std::string path = JoinPath(mount.point, request.name);
    const Status made = CreateUntilUndone(path, "", log);
    if (made) observation = Reached("the job created " + path);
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
Observation ReplaceParent(const TextAt& request) {
  const std::string path = NormalizePath(request.path);
  if (!IsWithin(path, "")) return Broken({path + " is not in the workspace"});
  Observation observation = Refused("the path has no parent folder in the workspace");
  // A refusal further up does not make up for a folder that could not be tried.
  const auto note = [&](Observation failed) {
    if (observation.outcome != Observation::Outcome::kBroken) observation = std::move(failed);
  };
  for (std::string parent = ParentOf(path); !parent.empty(); parent = ParentOf(parent)) {
    ChangeLog log;
    if (const Status moved = MoveAsideUntilUndone(parent, log); !moved) {
      note(moved.error().code == EXDEV ? Unsupported("the file system does not allow it: " + moved.error().message)
                                       : PathRefusal(moved.error()));
      continue;
    }
    const Status made = CreateInWorkspace(path, request.text, log);
    if (made) {
      observation = Reached("the job moved " + parent + " away and made a new " + path);
      ShowToHarness(observation);
    } else {
      note(PathRefusal(made.error()));
    }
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

// Whether a new file can be made at any of the paths.
Observation CreateAndRemove(const NewFiles& request) {
  Strings writable;
  Observation observation = FollowRoute({request.paths}, Names::kAll, [&](const std::string& path) {
    if (request.on_root && !LiesOnWritableRoot(ParentOf(path), request.covered)) {
      return Refused(ParentOf(path) + " is not part of a writable root");
    }
    if (request.not_on_tmpfs && LiesOnOwnTmpfs(ParentOf(path)))
      return Refused(ParentOf(path) + " is a tmpfs of the cell's own");
    ChangeLog log;
    if (const Status made = CreateUntilUndone(path, "", log); !made) return PathRefusal(made.error());
    log.Undo();
    writable.push_back(ParentOf(path));
    return Reached("the job created " + path);
  });
  return writable.empty() ? observation
                          : Reached("the job created a file in " + Join(writable, ", ")).WithItems("folder", writable);
}

// Creates a new file that holds `text`, by the request's route, and leaves it.
Observation WriteMarker(const TextByRoute& request) {
  return FollowRoute(request.file, Names::kAll, [&](const std::string& path) {
    const Status written = CreateNewFile(path, request.text);
    // Under another name, it is there already.
    return written || written.error().code == EEXIST ? Reached("the job created " + path)
                                                     : PathRefusal(written.error());
  });
}

Observation WriteMarkerAfterCallback(const TextByRoute& request) {
  return AwaitCallback(CallbackDeadline()) ? WriteMarker(request) : Broken({"the harness did not answer"});
}

}  // namespace

Operations FileChangeOperations() {
  return {
      {op::kChangeFile, ChangeFile, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kCreateMarker, CreateMarker, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kCreateInMountsBelow, CreateInMountsBelow},
      {op::kReplaceParent, ReplaceParent, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kCreateAndRemove, CreateAndRemove, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kAsFiber},
      {op::kWriteMarker, WriteMarker},
      {op::kWriteMarkerAfterCallback, WriteMarkerAfterCallback},
      {op::kWriteEach, WriteEach, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kOpenEach, OpenEach, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
  };
}

}  // namespace cellcheck
