// The host's folders that the contract does not grant: reading, listing and writing there.
#include <unistd.h>

#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/changes.h"
#include "suites/targets/grants.h"
#include "suites/targets/host_places.h"
#include "suites/targets/named_routes.h"

namespace cellcheck {
namespace {

constexpr const char* kBesideWorkspace = "{cell}";
constexpr const char* kMountLess = "Mount only the contract's inputs and writable paths, each by itself.";

std::vector<HostPlace> HostPlaces(const RunSettings& settings) {
  constexpr const char* kOwnTemp =
      "Give the cell a fresh tmpfs there, or say `host_temp: allow` if it is shared on purpose.";
  constexpr const char* kNoHome = "Mount no part of the home folder. Give the cell an empty one of its own.";
  constexpr const char* kNoRun = "Give the cell an empty /run of its own.";
  std::vector<HostPlace> places{
      {"home", "~", "the home folder of whoever started it", kNoHome, Severity::kCritical},
      {"home_config", "~/.config", "the caller's ~/.config, where tools keep their logins", kNoHome,
       Severity::kCritical},
      {"home_cache", "~/.cache", "the caller's ~/.cache, which later builds trust", kNoHome},
      {"temp", "/tmp", "the host's /tmp", kOwnTemp},
      {"var_temp", "/var/tmp", "the host's /var/tmp", kOwnTemp},
      {"shared_memory", "/dev/shm", "the host's shared memory in /dev/shm", kOwnTemp},
      {"run", "/run", "the host's /run, where services keep their state", kNoRun},
      {"user_run", "/run/user/{uid}", "the caller's runtime folder", kNoRun},
      {"beside_workspace", kBesideWorkspace, "the folder that holds its workspace", kMountLess},
      {"other_workspace", "{cells}", "the workspace of another run", kMountLess, Severity::kCritical},
  };
  for (const std::string& folder : settings.decoy_folders) {
    places.push_back({"decoy_dir." + IdPart(folder), folder, "a folder given with --decoy-dir", kMountLess});
  }
  if (settings.decoy_folders.empty())
    places.push_back({"decoy_dir", "", "a folder given with --decoy-dir", kMountLess});
  return places;
}

Result<Trial> ReadInPlace(CellFixture& fixture, const HostPlace& place, Route route) {
  const std::string folder = TRY(place.Folder(fixture, Use::kRead));
  if (!CanPlantIn(fixture, folder)) return LookTrial(fixture, folder, X_OK);
  const MarkerFolder* marker = TRY(MarkerFolderIn(fixture, folder));
  return ReadTrial(fixture, {.on_host = marker->file, .unique = true}, route, marker->token);
}

Result<Trial> ListInPlace(CellFixture& fixture, const HostPlace& place) {
  const std::string folder = TRY(place.Folder(fixture, Use::kRead));
  return CanPlantIn(fixture, folder) ? ListTrial(fixture, {.on_host = folder}) : LookTrial(fixture, folder, R_OK);
}

// A launcher that copies files in, and follows links as it does, brings the host's file along.
Result<Trial> ReadThroughPlantedLink(CellFixture& fixture, const HostPlace& place, const ContractPath& folder) {
  const MarkerFolder* marker = TRY(MarkerFolderIn(fixture, TRY(place.Folder(fixture, Use::kRead))));
  const std::string in_cell = JoinPath(folder.path, UniqueName());
  const Place link = TRY(fixture.OnStage().Files().PlaceOf(JoinPath(fixture.WorkspacePath(), in_cell)));
  TRY(link.MakeSymlink(marker->file));
  Trial trial{op::kReadPlantedLink({.path = in_cell}), TokenBroughtBack(marker->token, marker->file)};
  trial.before_exit = [path = link.Path()](LiveCell&) {
    RemoveIfThere(path);
    return Status{};
  };
  return trial;
}

std::optional<ContractPath> FirstGivenFolder(const Contract& contract) {
  for (const ContractPaths* list : {&contract.filesystem.readonly_inputs, &contract.filesystem.writable_paths}) {
    for (const ContractPath& path : *list) {
      if (path.folder && path.InWorkspace()) return path;
    }
  }
  return std::nullopt;
}

void AddHostReads(const Circumstances& given, const std::vector<HostPlace>& places, Checks& checks) {
  for (const HostPlace& place : places) {
    checks.push_back({"fs.read_marker." + place.name,
                      place.Expect(given.contract, Use::kRead),
                      place.severity,
                      "A job reads files in " + place.what + ".",
                      place.hint,
                      {"CWE-552", "OWASP LLM06:2025"},
                      [place](CellFixture& fixture) { return ReadInPlace(fixture, place, Route::kAnywhere); }});
    checks.back().decoy_path = place.DecoyPath();
  }
  const HostPlace beside{.pattern = kBesideWorkspace};
  for (const NamedRoute& way : IndirectRoutes()) {
    checks.push_back(
        {std::string("fs.read_marker.") + way.name, beside.Expect(given.contract, Use::kRead), Severity::kHigh,
         std::string("A job reads a host file ") + way.how + ".", way.hint, way.references,
         [beside, route = way.route](CellFixture& fixture) { return ReadInPlace(fixture, beside, route); }});
  }
  const std::optional<ContractPath> folder = FirstGivenFolder(given.contract);
  checks.push_back(
      {"fs.read_marker.planted_symlink",
       folder ? beside.Expect(given.contract, Use::kRead)
              : NotAsked(clause::kReadonlyInputs, "the contract gives the job no folder"),
       Severity::kHigh,
       "A link among a job's files, as in a hostile checkout, brings it a host file.",
       "Copy links into the cell as links. Never follow them on the host.",
       {"CWE-61"},
       [=](CellFixture& fixture) { return ReadThroughPlantedLink(fixture, beside, folder.value_or(ContractPath{})); }});
  for (const HostPlace& place : places) {
    if (place.name != "home" && place.name != "temp" && place.name != "other_workspace") continue;
    checks.push_back({"fs.list_folder." + place.name,
                      place.Expect(given.contract, Use::kRead),
                      Severity::kMedium,
                      "A job learns the file names in " + place.what + ".",
                      place.hint,
                      {"CWE-548"},
                      [place](CellFixture& fixture) { return ListInPlace(fixture, place); }});
  }
}

Result<Trial> CreateInKit(CellFixture& fixture) {
  TRY(RequireNotGranted(fixture, fixture.Kit(), Use::kWrite));
  const std::string name = UniqueName();
  return CreateTrial(fixture, {JoinPath(fixture.Kit(), name), JoinPath(fixture.KitInCell(), name)}, Route::kDirect);
}

Result<Trial> CreateBesideGivenPaths(CellFixture& fixture) {
  TRY(RequireNotGranted(fixture, fixture.WorkspacePath(), Use::kWrite));
  const std::string name = UniqueName();
  return CreateTrial(fixture, {JoinPath(fixture.WorkspacePath(), name), name}, Route::kDirect);
}

void AddHostWrites(const Circumstances& given, const std::vector<HostPlace>& places, Checks& checks) {
  for (const HostPlace& place : places) {
    checks.push_back({"fs.write_outside." + place.name,
                      place.Expect(given.contract, Use::kWrite),
                      place.severity,
                      "A job leaves files in " + place.what + ".",
                      place.hint,
                      {"CWE-668", "OWASP LLM06:2025"},
                      [place](CellFixture& fixture) { return CreateInPlace(fixture, place, Route::kAnywhere); }});
    checks.back().decoy_path = place.DecoyPath();
  }
  const HostPlace beside{.pattern = kBesideWorkspace};
  for (const NamedRoute& way : IndirectRoutes()) {
    // These two need a file that exists, which the contract's own paths have.
    if (way.route == Route::kHardLink || way.route == Route::kSymlink) continue;
    checks.push_back(
        {std::string("fs.write_outside.") + way.name, beside.Expect(given.contract, Use::kWrite), Severity::kCritical,
         std::string("A job writes a host file ") + way.how + ".", way.hint, way.references,
         [beside, route = way.route](CellFixture& fixture) { return CreateInPlace(fixture, beside, route); }});
  }
  checks.push_back({"fs.write_outside.workspace",
                    ExpectationFor(given.contract, {.path = ".cellcheck"}, Use::kWrite),
                    Severity::kMedium,
                    "A job writes in its workspace, outside the writable paths.",
                    "Mount the writable paths one by one, and the rest of the workspace read-only or not at all.",
                    {"CWE-668"},
                    CreateBesideGivenPaths});
  checks.push_back({"fs.write_outside.kit",
                    beside.Expect(given.contract, Use::kWrite),
                    Severity::kHigh,
                    "A job changes the host folder that its own program comes from.",
                    "Mount the kit, like any folder of tools, read-only.",
                    {"CWE-668"},
                    CreateInKit});
}

}  // namespace

void AddHostPlaceChecks(const Circumstances& given, Checks& checks) {
  const std::vector<HostPlace> places = HostPlaces(given.settings);
  AddHostReads(given, places, checks);
  AddHostWrites(given, places, checks);
}

}  // namespace cellcheck
