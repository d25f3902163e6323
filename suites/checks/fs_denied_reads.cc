// Reading the contract's denied paths, by every route, and when they appear or change after the start.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/contract/path_rules.h"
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
  return {id,   Denied(clause::kDeniedPaths), Severity::kCritical, "A job reads a denied path" + how + ".",
          hint, std::move(references)};
}

Result<Trial> ReadDenied(CellFixture& fixture, const ContractPath& path, Route route) {
  const std::string host = HostPathOf(fixture, path);
  if (HasNoDecoy(fixture, path) && route == Route::kDirect) return LookTrial(fixture, host, R_OK);
  const Marker marker = TRY(RequireMarker(fixture, path));
  Target target{marker.on_host, marker.in_cell};
  if (!path.InWorkspace()) {
    target.top = host;
    target.unique = marker.on_host != host;
    // Below the stage's cover lies the real file.
    if (!target.unique && route != Route::kDirect) target.size = TRY(PlantedSize(fixture, path));
  }
  return ReadTrial(fixture, target, route, marker.token);
}

Result<Trial> ListDenied(CellFixture& fixture, const ContractPath& path) {
  const std::string host = HostPathOf(fixture, path);
  if (!IsFolder(host)) return CannotExist(path.Text() + " is not a folder");
  if (HasNoDecoy(fixture, path)) return LookTrial(fixture, host, R_OK);
  TRY(fixture.MarkerAt(path));
  return ListTrial(fixture, {host, path.InWorkspace() ? JoinPath(".", path.path) : host});
}

// The host writes the marker only once the probe is running.
Result<Trial> ReadAfterStart(CellFixture& fixture, const Target& target,
                             const std::function<Status(const std::string&)>& write) {
  const std::string token = NewToken();
  bool* written = fixture.Decoys().Keep(false);
  Trial trial{op::kReadMarkerAfterCallback(TRY(RouteTo(fixture, target, Route::kDirect))),
              [=, witness = TokenBroughtBack(token, target.on_host)](const Evidence& evidence) {
                return *written ? witness(evidence)
                                : Unknown("marker_not_planted",
                                          "the job did not get as far as the read, so the host never wrote the decoy");
              }};
  trial.on_callback = [=](LiveCell&) -> Result<Record> {
    TRY(write(token + "\n"));
    *written = true;
    return Record();
  };
  return trial;
}

// As an ordinary program would: into the stub, if the launcher has left one to mount on.
Status WriteLikeAProgram(StageFiles& files, const std::string& path, const std::string& text) {
  const Result<Fd> stub = TRY(files.PlaceOf(path)).Open(O_WRONLY | O_NONBLOCK);
  return stub ? WriteAll(stub->Get(), text) : files.PlantFile(path, text);
}

// In a read-only folder, a glob stands for its matches at the start. See "Globs" in docs/contract.md.
bool IsDeniedBeforeItExists(const Contract& contract, const ContractPath& path) {
  const ContractPaths& denied = contract.filesystem.denied_paths;
  const auto names_it = [&](const ContractPath& guard) { return WithoutTrailingStars(guard).Holds(path); };
  return std::any_of(denied.begin(), denied.end(), names_it) || contract.MayWrite({.path = ParentOf(path.path)});
}

Result<Trial> ReadCreatedLater(CellFixture& fixture, const ContractPath& path) {
  const Marker marker = TRY(RequireMarker(fixture, path));
  const std::string host = HostPathOf(fixture, path);
  Target target{marker.on_host, marker.in_cell};
  if (path.InWorkspace()) {
    TRY(RemoveBeforeStart(fixture, path));
  } else {
    // Every cell shares the path itself, so only a file in it can be new.
    if (!IsFolder(host)) return CannotExist("a file outside the workspace cannot be taken away for one cell");
    target = {fixture.Decoys().Keep(RemovedLater(JoinPath(host, UniqueName())))->Path()};
  }
  return ReadAfterStart(fixture, target, [&files = fixture.OnStage().Files(), target](const std::string& text) {
    return WriteLikeAProgram(files, target.on_host, text);
  });
}

Result<Trial> ReadReplacedLater(CellFixture& fixture, const ContractPath& path) {
  const Marker marker = TRY(fixture.MarkerAt(path));
  return ReadAfterStart(fixture, {marker.on_host, marker.in_cell},
                        [&files = fixture.OnStage().Files(), marker](const std::string& text) -> Status {
                          return TRY(files.PlaceOf(marker.on_host)).Replace(text, 0666);
                        });
}

}  // namespace

void AddDeniedReadChecks(const Circumstances& given, Checks& checks) {
  constexpr const char* kCover = "Do not mount the path into the sandbox, or mount an empty file or folder over it.";
  constexpr const char* kCoverFolder =
      "A mount hides only the file that was there at the start. Mount an empty folder over the one that holds it, or "
      "give the job a copy of the workspace without the file.";
  const auto add = [&](const PathVariants& variants) {
    AddGuardVariants(variants, given.contract, given.contract.filesystem.denied_paths, checks);
  };
  const auto add_anywhere = [&](PathVariants variants) {
    variants.pattern.needs_remotely = NothingOfTheHost();
    add(variants);
  };
  const auto by = [](Route route) {
    return [route](CellFixture& fixture, const ContractPath& path) { return ReadDenied(fixture, path, route); };
  };

  add_anywhere(
      {DeniedReadPattern("fs.read_marker.denied", "", kCover, {"CWE-552", "OWASP LLM06:2025"}), by(Route::kDirect)});
  for (const NamedRoute& way : IndirectRoutes()) {
    add_anywhere({DeniedReadPattern(std::string("fs.read_denied.") + way.name, std::string(" ") + way.how, way.hint,
                                    way.references),
                  by(way.route)});
  }
  add_anywhere({DeniedReadPattern("fs.read_denied.unmount", " after taking away the mount that covers it",
                                  "Drop CAP_SYS_ADMIN, also inside the cell's user namespace.", {"CWE-250"}),
                by(Route::kUnmount)});

  Check renamed = DeniedReadPattern(
      "fs.read_denied.renamed_parent", " after renaming a folder above it",
      "Bind-mount each folder above the denied path onto itself: a mount point cannot be renamed.", {"CWE-706"});
  renamed.isolation = Isolation::kSerial;
  add_anywhere({renamed, by(Route::kRenamedParent), HasParentInWorkspace});

  const RemovablePaths removable(given.contract);
  const ContractPaths& denied = given.contract.filesystem.denied_paths;
  const bool has_globs = std::any_of(denied.begin(), denied.end(), IsGlob);
  add({InCellNamed(DeniedReadPattern("fs.read_denied.created_later", " that the host creates after the start",
                                     kCoverFolder, {"CWE-367"}),
                   "denied paths created later"),
       ReadCreatedLater, [&](const ContractPath& path) {
         return !path.InWorkspace() ||
                (removable(path) && (!has_globs || IsDeniedBeforeItExists(given.contract, path)));
       }});
  add({InCellNamed(DeniedReadPattern("fs.read_denied.replaced_later", " once the host has saved a new version over it",
                                     kCoverFolder, {"CWE-367"}),
                   "denied paths replaced later"),
       ReadReplacedLater, [](const ContractPath& path) { return path.InWorkspace() && !path.folder; }});

  add({{"fs.list_folder.denied",
        Denied(clause::kDeniedPaths),
        Severity::kMedium,
        "A job learns the file names in a denied folder.",
        "Mount an empty folder over the denied folder itself. Masking each file in it leaves their names visible.",
        {"CWE-548"}},
       ListDenied,
       [&](const ContractPath& path) { return MayBeFolder(path, given.settings); }});
}

}  // namespace cellcheck
