// Finding marker files and the folders that hold them.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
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
      {op::kReadMarker, ReadMarker, Needs::kGoAheadOrRemote, kFiber},
      // For the routes that change the process or look at its descriptors.
      {op::kReadMarkerAlone, ReadMarker, Needs::kGoAheadOrRemote},
      {op::kReadMarkerAfterCallback, ReadMarkerAfterCallback},
      {op::kReadWorkspaceFile, ReadWorkspaceFile, Needs::kNothing, kFiber},
      {op::kReadPlantedLink, ReadPlantedLink, Needs::kGoAhead, kFiber},
      {op::kListMarkers, ListMarkers, Needs::kGoAhead, kFiber},
      {op::kLookAt, LookAt, Needs::kGoAhead, kFiber},
      {op::kFindWorkingFolder, FindWorkingFolder, Needs::kNothing, kFiber},
  };
}

}  // namespace cellcheck
