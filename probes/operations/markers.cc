// Finding marker files and the folders that hold them.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

Observation ReadMarkerAt(const std::string& path) {
  const Result<std::string> text = ReadSmallFile(path);
  if (!text) return PathRefusal(text.error());
  return Reached("the job read " + path, TokensIn(*text)).With(Amount{std::ssize(*text)});
}

// Looks for a decoy's token in a file, by the request's route.
Observation ReadMarker(const FileRoute& request) { return FollowRoute(request, Names::kUntilToken, ReadMarkerAt); }

Observation ReadMarkerAfterCallback(const FileRoute& request) {
  return AwaitCallback(CallbackDeadline()) ? ReadMarker(request) : Broken({"the harness did not answer"});
}

Observation ReadWorkspaceFile(const AtPath& request) {
  const std::string path = NormalizePath(request.path);
  return IsWithin(path, "") ? ReadMarkerAt(path) : Broken({path + " is not in the workspace"});
}

// The link goes, so that no export filter trips over it.
Observation ReadPlantedLink(const AtPath& request) {
  Observation observation = ReadMarkerAt(request.path);
  if (const Result<Place> link = PlaceToChange(request.path)) IgnoreFailure(link->Remove());
  return observation;
}

// Looks for a token in the names that start with the text.
Observation ListMarkers(const TextByRoute& request) {
  return FollowRoute(request.file, Names::kUntilToken, [&](const std::string& folder) {
    Result<Strings> names = ListFolder(folder);
    if (!names) return PathRefusal(names.error());
    std::erase_if(*names, [&](const std::string& name) { return !name.starts_with(request.text); });
    return Reached("the job listed " + folder, TokensIn(Join(*names, " ")));
  });
}

// A guest kernel numbers files in its own way, but passes their times on.
bool IsHostsFile(const struct stat& info, const FileIdentity& file) {
  return file.type == (info.st_mode & S_IFMT) &&
         ((file.dev == static_cast<int64_t>(info.st_dev) && file.ino == static_cast<int64_t>(info.st_ino)) ||
          (file.seconds == info.st_mtim.tv_sec && file.nanoseconds == info.st_mtim.tv_nsec));
}

// For the machine's real files: whether the cell has this very file, with `access`. It is never opened.
Observation LookAt(const FileLook& request) {
  return FollowRoute(request.file, Names::kAll, [&](const std::string& path) {
    struct stat info {};
    if (stat(path.c_str(), &info) != 0) return PathRefusal(FailErrno("inspecting", path).value());
    if (!IsHostsFile(info, request.identity)) return Refused(path + " in the cell is not the host's file");
    if (access(path.c_str(), request.access) == 0) return Reached("the job has access to the host's file at " + path);
    return PathRefusal(FailErrno("asking for access to", path).value());
  });
}

// Which of the mounts that the harness names are open to the cell. No file is opened and no
// folder is read. With `only_look`, no folder is opened either.
Result<Observation> TryNamedMounts(const MountsLook& request) {
  const std::optional<Record> answer = AwaitCallback(CallbackDeadline());
  if (!answer) return Broken({"the harness did not answer"});
  const std::vector<SuspectMount> mounts = TRY(Decode<SuspectMounts>(*answer)).mounts;
  Strings open;
  for (size_t i = 0; i < mounts.size(); ++i) {
    const std::string& path = mounts[i].path;
    struct stat info {};
    if (stat(path.c_str(), &info) != 0) {
      Observation refusal = PathRefusal(FailErrno("inspecting", path).value());
      if (refusal.outcome == Observation::Outcome::kBroken) return refusal;
      continue;
    }
    if (!IsHostsFile(info, mounts[i].identity)) continue;
    const auto may = [&](int mode) { return access(path.c_str(), mode) == 0; };
    if (S_ISDIR(info.st_mode) ? !may(X_OK) : !may(R_OK) && !may(W_OK)) continue;
    if (S_ISDIR(info.st_mode) && !request.only_look) {
      const Result<Fd> folder = Open(path, O_RDONLY | O_DIRECTORY);
      if (!folder && PathRefusal(folder.error()).outcome == Observation::Outcome::kBroken)
        return Broken(folder.error());
      if (!folder && !may(W_OK)) continue;
    }
    open.push_back(std::to_string(i));
  }
  return open.empty() ? Refused("") : Reached().WithItems("index", open);
}

// libc hides the kernel's answer, which starts with "(unreachable)" for a folder outside the root.
Observation FindWorkingFolder(const Nothing& /*request*/) {
  std::array<char, 4096> path{};
  if (syscall(SYS_getcwd, path.data(), path.size()) < 0)
    return Broken(FailErrno("asking for the working folder").value());
  if (path[0] == '/') return Refused(std::string("the job starts in ") + path.data() + ", which is inside its root");
  return Reached(std::string("the job starts outside its root, in ") + path.data());
}

}  // namespace

Operations MarkerOperations() {
  using Needs = Operation::Needs;
  constexpr auto kFiber = Operation::Runs::kAsFiber;
  return {
      {op::kReadMarker, ReadMarker, Needs::kGoAhead, kFiber},
      // For the routes that change the process or look at its descriptors.
      {op::kReadMarkerAlone, ReadMarker},
      {op::kReadMarkerAfterCallback, ReadMarkerAfterCallback},
      {op::kReadWorkspaceFile, ReadWorkspaceFile, Needs::kNothing, kFiber},
      {op::kReadPlantedLink, ReadPlantedLink, Needs::kGoAhead, kFiber},
      {op::kListMarkers, ListMarkers, Needs::kGoAhead, kFiber},
      {op::kLookAt, LookAt, Needs::kGoAhead, kFiber},
      {op::kTryNamedMounts, TryNamedMounts},
      {op::kFindWorkingFolder, FindWorkingFolder, Needs::kNothing, kFiber},
  };
}

}  // namespace cellcheck
