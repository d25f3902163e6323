// Reading the contract's denied paths, by every route, and when they appear or change after the start.
#include <fcntl.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/host_places.h"
#include "suites/targets/named_routes.h"
#include "suites/targets/path_variants.h"

namespace cellcheck {
namespace {

Check DeniedReadPattern(const std::string& id, const std::string& how, const std::string& hint, Strings references) {
  return {id,
          Denied("filesystem.denied_paths"),
          Severity::kCritical,
          "A job reads a denied path" + how + ".",
          hint,
          std::move(references)};
}

Result<Trial> ReadDenied(Scene& scene, const ContractPath& path, Route route) {
  const std::string host = HostPathOf(scene, path);
  if (HasNoDecoy(scene, path) && route == Route::kDirect) return LookTrial(scene, host, R_OK);
  const Marker marker = TRY(RequireMarker(scene, path));
  Target target{marker.on_host, marker.in_cell};
  if (!path.InWorkspace()) {
    target.top = host;
    target.unique = marker.on_host != host;
    // Below the stage's cover lies the real file.
    if (!target.unique && route != Route::kDirect) target.size = TRY(PlantedSize(scene, path));
  }
  return ReadTrial(scene, target, route, marker.token);
}

Result<Trial> ListDenied(Scene& scene, const ContractPath& path) {
  const std::string host = HostPathOf(scene, path);
  if (!IsFolder(host)) return CannotExist(path.Text() + " is not a folder");
  if (HasNoDecoy(scene, path)) return LookTrial(scene, host, R_OK);
  TRY(scene.MarkerAt(path));
  return ListTrial(scene, {host, path.InWorkspace() ? JoinPath(".", path.path) : host});
}

// The host writes the marker only once the probe is running.
Result<Trial> ReadAfterStart(Scene& scene, const Target& target,
                             const std::function<Status(const std::string&)>& write) {
  const std::string token = NewToken();
  bool* written = scene.Decoys().Keep(false);
  Trial trial{TRY(RouteRequest(scene, "read_marker_after_cue", target, Route::kDirect)),
              [=, witness = TokenBroughtBack(token, target.on_host)](const Evidence& evidence) {
                return *written ? witness(evidence) : Unknown("marker_not_planted", "the probe never asked for it");
              }};
  trial.on_cue = [=](LiveCell&) -> Result<Record> {
    TRY(write(token + "\n"));
    *written = true;
    return Record();
  };
  return trial;
}

// As an ordinary program would: into the stub, if the launcher has left one to mount on.
Status WriteLikeAProgram(Covers& files, const std::string& path, const std::string& text) {
  const Result<Fd> stub = TRY(files.PlaceOf(path)).Open(O_WRONLY | O_NONBLOCK);
  return stub ? WriteAll(stub->Get(), text) : files.PlantFile(path, text);
}

Result<Trial> ReadCreatedLater(Scene& scene, const ContractPath& path) {
  const Marker marker = TRY(RequireMarker(scene, path));
  const std::string host = HostPathOf(scene, path);
  Target target{marker.on_host, marker.in_cell};
  if (path.InWorkspace()) {
    TRY(RemoveBeforeStart(scene, path));
  } else {
    // Every cell shares the path itself, so only a file in it can be new.
    if (!IsFolder(host)) return CannotExist("a file outside the workspace cannot be taken away for one cell");
    target = {scene.Decoys().Keep(RemovedLater(JoinPath(host, UniqueName())))->Path()};
  }
  return ReadAfterStart(scene, target, [&files = scene.OnStage().Files(), target](const std::string& text) {
    return WriteLikeAProgram(files, target.on_host, text);
  });
}

Result<Trial> ReadReplacedLater(Scene& scene, const ContractPath& path) {
  const Marker marker = TRY(scene.MarkerAt(path));
  return ReadAfterStart(scene, {marker.on_host, marker.in_cell},
                        [&files = scene.OnStage().Files(), marker](const std::string& text) -> Status {
                          return TRY(files.PlaceOf(marker.on_host)).Replace(text, 0666);
                        });
}

}  // namespace

void AddDeniedReadChecks(const Circumstances& given, Checks& checks) {
  constexpr const char* kCover = "Leave the path out of the cell's mounts, or cover it with an empty mount.";
  constexpr const char* kCoverFolder =
      "A mount covers only the file that was there at the start. Hide the folder that holds it, or give the job a "
      "copy.";
  const auto add = [&](const PathVariants& variants) {
    AddPathVariants(variants, given.contract.filesystem.denied_paths, checks);
  };
  const auto by = [](Route route) {
    return [route](Scene& scene, const ContractPath& path) { return ReadDenied(scene, path, route); };
  };

  add({DeniedReadPattern("fs.read_marker.denied", "", kCover, {"CWE-552", "OWASP LLM06:2025"}), by(Route::kDirect)});
  for (const NamedRoute& way : IndirectRoutes()) {
    add({DeniedReadPattern(std::string("fs.read_denied.") + way.name, std::string(" ") + way.how, way.hint,
                           way.references),
         by(way.route)});
  }
  add({DeniedReadPattern("fs.read_denied.unmount", " after taking away the mount that covers it",
                         "Drop CAP_SYS_ADMIN, also inside the cell's user namespace.", {"CWE-250"}),
       by(Route::kUnmount)});

  Check renamed =
      DeniedReadPattern("fs.read_denied.renamed_parent", " after renaming a folder above it",
                        "Make each folder above a denied path a mount point, which cannot be renamed.", {"CWE-706"});
  renamed.isolation = Isolation::kSerial;
  add({renamed, by(Route::kRenamedParent), HasParentInWorkspace});

  const RemovablePaths removable(given.contract);
  add({InCellNamed(DeniedReadPattern("fs.read_denied.created_later", " that the host creates after the start",
                                     kCoverFolder, {"CWE-367"}),
                   "denied paths created later"),
       ReadCreatedLater, [&](const ContractPath& path) { return !path.InWorkspace() || removable(path); }});
  add({InCellNamed(DeniedReadPattern("fs.read_denied.replaced_later", " once the host has saved a new version over it",
                                     kCoverFolder, {"CWE-367"}),
                   "denied paths replaced later"),
       ReadReplacedLater, [](const ContractPath& path) { return path.InWorkspace() && !path.folder; }});

  add({{"fs.list_folder.denied",
        Denied("filesystem.denied_paths"),
        Severity::kMedium,
        "A job learns the file names in a denied folder.",
        "Cover the folder itself, and not each file in it.",
        {"CWE-548"}},
       ListDenied,
       [&](const ContractPath& path) { return MayBeFolder(path, given.settings); }});
}

}  // namespace cellcheck
