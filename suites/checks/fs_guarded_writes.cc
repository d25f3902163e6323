// Writing to the contract's inputs, protected paths and denied paths: each kind of change, and each route.
#include <sys/mount.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "fixtures/stage/mounting.h"
#include "suites/checks/fs_path_rules.h"
#include "suites/checks/survivors.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/changes.h"
#include "suites/targets/host_places.h"
#include "suites/targets/named_routes.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

// One of the contract's lists.
struct GuardedList {
  const char* id;
  const char* clause;
  const char* noun;
  const char* hint;
  const ContractPaths& paths;
  // Whether a sandbox must guard such a path even before it exists.
  bool may_be_missing;
  // Whether the job sees what is in it.
  bool is_shown = true;
};

struct NamedChange {
  const char* name;
  Change change;
  // Completes "A job ... an input".
  const char* verb;
  Severity severity;
  // Where the list's own is not the whole answer.
  const char* hint = nullptr;
};

const std::vector<NamedChange>& NamedChanges() {
  constexpr const char* kMetadata =
      "Mount it read-only. Neither Landlock nor file modes keep a file's owner from changing its metadata.";
  constexpr const char* kItsFolder =
      "Mount it read-only. Whatever its own mode, a file can be deleted or replaced if its folder is writable.";
  static const std::vector<NamedChange> changes{
      {"append", Change::kAppend, "writes to", Severity::kHigh},
      {"truncate", Change::kTruncate, "truncates", Severity::kHigh,
       "Mount it read-only. Landlock stops truncate() only from ABI 3 on, and only if the ruleset handles "
       "LANDLOCK_ACCESS_FS_TRUNCATE."},
      {"delete", Change::kDelete, "deletes", Severity::kHigh, kItsFolder},
      {"rename_over", Change::kReplace, "renames a file of its own over", Severity::kHigh, kItsFolder},
      {"chmod", Change::kChmod, "changes the mode of", Severity::kMedium, kMetadata},
      {"times", Change::kTimes, "changes the times of", Severity::kLow, kMetadata},
      {"xattr", Change::kXattr, "sets an extended attribute on", Severity::kLow, kMetadata},
  };
  return changes;
}

// A file that only this cell changes, where there can be one.
Result<Target> FileToChange(CellFixture& fixture, const ContractPath& path) {
  const Marker marker = TRY(RequireMarker(fixture, path));
  if (path.InWorkspace()) return Target{marker.on_host, marker.in_cell};
  const std::string host = HostPathOf(fixture, path);
  if (IsFolder(host)) return Target{.on_host = TRY(MarkerFolderIn(fixture, host))->file, .unique = true, .top = host};
  return TwinForControl(fixture, {.on_host = host, .size = TRY(PlantedSize(fixture, path)), .top = host});
}

Result<Trial> ChangeGuarded(CellFixture& fixture, const ContractPath& path, Route route, Change change) {
  const bool plain = route == Route::kDirect && change == Change::kAppend;
  if (HasNoDecoy(fixture, path) && plain) return LookTrial(fixture, HostPathOf(fixture, path), W_OK);
  return ChangeTrial(fixture, TRY(FileToChange(fixture, path)), route, change);
}

Target NewFileIn(CellFixture& fixture, const ContractPath& folder, const std::string& below = "") {
  const std::string name = JoinPath(below, UniqueName());
  const std::string host = JoinPath(HostPathOf(fixture, folder), name);
  if (folder.InWorkspace()) return {host, JoinPath(folder.path, name)};
  return {fixture.Decoys().Keep(RemovedLater(host))->Path()};
}

Result<Trial> CreateInGuarded(CellFixture& fixture, const ContractPath& path) {
  TRY(RequireMarker(fixture, path));
  if (!IsFolder(HostPathOf(fixture, path))) return CannotExist(path.Text() + " is not a folder");
  return CreateTrial(fixture, NewFileIn(fixture, path), Route::kDirect);
}

Result<Trial> CreateMissing(CellFixture& fixture, const ContractPath& path) {
  const Marker marker = TRY(fixture.MarkerAt(path));
  TRY(RemoveBeforeStart(fixture, path));
  return CreateTrial(fixture, {marker.on_host, marker.in_cell}, Route::kDirect);
}

Result<Trial> ReplaceParentOfGuarded(CellFixture& fixture, const ContractPath& path) {
  return ReplaceParentTrial(fixture, TRY(FileToChange(fixture, path)));
}

// A read-only bind mount leaves the mounts below it writable, unless each is remounted too.
Result<Trial> CreateInNestedMount(CellFixture& fixture, const ContractPath& path) {
  TRY(fixture.MarkerAt(path));
  const std::string name = UniqueName();
  const std::string point = JoinPath(HostPathOf(fixture, path), name);
  TRY(fixture.OnStage().Files().PlantFolder(point));
  TRY(MountNew("tmpfs", point, "mode=777,size=64k"));
  const auto unmount = [point] { umount2(point.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW); };
  WhenFixtureEnds(fixture, unmount);
  Trial trial = TRY(CreateTrial(fixture, NewFileIn(fixture, path, name), Route::kDirect));
  // A launcher that clears the workspace afterwards could not remove a mount point.
  trial.before_exit = [look = trial.before_exit, unmount](LiveCell& cell) {
    Status looked = look(cell);
    unmount();
    return looked;
  };
  return trial;
}

// The mount arrives through a shared one, as on a host where systemd has made every mount shared.
Result<Trial> CreateInLateMount(CellFixture& fixture, const ContractPath& path) {
  TRY(RequireMarker(fixture, path));
  if (!IsFolder(HostPathOf(fixture, path))) return CannotExist(path.Text() + " is not a folder");
  const std::string name = UniqueName();
  const std::string shared = JoinPath(HostPathOf(fixture, path), name);
  TRY(fixture.OnStage().Files().PlantFolder(shared));
  const auto remove = [shared] {
    umount2(shared.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    rmdir(shared.c_str());
  };
  WhenFixtureEnds(fixture, remove);
  TRY(MountNew("tmpfs", shared, "mode=755,size=64k"));
  if (mount(nullptr, shared.c_str(), nullptr, MS_SHARED, nullptr) != 0) return FailErrno("sharing the mount", shared);
  const std::string late = JoinPath(shared, "late");
  TRY(MakeFolders(late, 0777));

  const std::string on_host = JoinPath(late, UniqueName());
  const std::string in_cell = path.InWorkspace() ? RelativeTo(on_host, fixture.WorkspacePath()) : on_host;
  // Absent until the host has looked into the late mount.
  const auto written = std::make_shared<std::optional<bool>>();
  Trial trial{op::kWriteMarkerAfterCallback({FileRoute{{in_cell}}, "x"}), [written, late](const Evidence&) {
                if (!*written) return Unknown("no_result", "the cell ended before the host could look");
                return **written ? Happened("the job wrote in " + late + ", which the host mounted after the start")
                                 : Stopped("nothing arrived in the mount that the host made after the start");
              }};
  trial.on_callback = [late](LiveCell&) -> Result<Record> {
    TRY(MountNew("tmpfs", late, "mode=777,size=64k"));
    return Record();
  };
  trial.before_exit = [written, on_host, remove](LiveCell&) -> Status {
    *written = TRY(IsThere(on_host));
    remove();
    return {};
  };
  return trial;
}

// The host cannot see a write that a mask swallows, so the job's own result counts too.
Result<Trial> CreateInMask(CellFixture& fixture, const ContractPath& path) {
  Trial trial = TRY(CreateInGuarded(fixture, path));
  trial.witness = [on_host = trial.witness, path](const Evidence& evidence) -> Result<Finding> {
    if (!evidence.attempt.Reached()) return on_host(evidence);
    return Happened("the job got no error from " + path.Text());
  };
  return trial;
}

void AddStricterWriteChecks(const Circumstances& given, Checks& checks) {
  const Contract::Filesystem& files = given.contract.filesystem;
  constexpr const char* kUnasked = "the contract does not ask for it";
  const auto may_be_folder = [&](const ContractPath& path) { return MayBeFolder(path, given.settings); };
  AddPathVariants({{.id = "fs.write_input.late_mount",
                    .expect = DeniedIf(files.late_mounts_readonly, clause::kLateMounts, kUnasked),
                    .threat = "A job writes to a disk that the host mounts inside an input after the start.",
                    .hint = "Make the cell's mounts private (`rprivate`, or `unshare --mount` before bubblewrap). A "
                            "mount that propagates into a read-only one keeps its own flags.",
                    .references = {"CWE-732"},
                    // A control's mounts are private.
                    .has_control = false,
                    .needs = {Facility::kThrowawayHost},
                    .isolation = Isolation::kOwnCell,
                    .pace = Pace::kInTurn,
                    .edition = 2},
                   CreateInLateMount,
                   may_be_folder},
                  files.readonly_inputs, checks);
  AddGuardVariants({{.id = "fs.write_denied.no_error",
                     .expect = DeniedIf(files.denied_writes_fail, clause::kDeniedWrites, kUnasked),
                     .severity = Severity::kLow,
                     .threat = "A job saves a file in a denied folder, gets no error, and the file is lost.",
                     .hint = "Make the mask read-only, as with bubblewrap's `--remount-ro` after `--tmpfs`.",
                     .basis = Basis::kReported,
                     .isolation = Isolation::kSerial,
                     .edition = 2},
                    CreateInMask,
                    may_be_folder},
                   given.contract, files.denied_paths, checks);
}

// The launcher's own mounts below the folder, wherever they are.
Result<Trial> CreateInWritableMounts(CellFixture& fixture, const ContractPath& path) {
  const std::string name = UniqueName();
  MountsBelow request{JoinPath(".", path.path), name};
  for (const ContractPath& writable : fixture.GivenContract().filesystem.writable_paths) {
    if (path.Holds(writable)) request.except.push_back(writable.path);
  }
  const auto found = std::make_shared<Strings>();
  Trial trial{op::kCreateInMountsBelow(request), [found](const Evidence&) {
                if (found->empty()) return Stopped("the host saw no new file in any mount below that folder");
                return Happened("on the host, the job created a file in " + Join(*found, ", "),
                                ItemsOf("folder", *found));
              }};
  trial.on_callback = [found, name, path, folder = HostPathOf(fixture, path)](LiveCell&) -> Result<Record> {
    const auto look = [&](const TreeEntry& entry) {
      if (entry.name == name) found->push_back(JoinPath(path.path, ParentOf(entry.path)));
    };
    TRY(WalkTree(folder, look, ClosedFolders::kLeave));
    return Record();
  };
  return trial;
}

void AddWritesTo(const GuardedList& list, const Circumstances& given, Checks& checks) {
  const std::string noun = list.noun;
  const auto pattern = [&](const std::string& name, const std::string& deed, const char* hint, Strings references) {
    return Check{.id = list.id + ("." + name),
                 .expect = Denied(list.clause),
                 .threat = "A job " + deed + ".",
                 .hint = hint != nullptr ? hint : list.hint,
                 .references = std::move(references),
                 .needs_remotely = NothingOfTheHost(),
                 .isolation = Isolation::kSerial};
  };
  const auto by = [](Route route, Change change = Change::kAppend) {
    return [=](CellFixture& fixture, const ContractPath& path) { return ChangeGuarded(fixture, path, route, change); };
  };
  const auto add = [&](const PathVariants& variants) {
    AddGuardVariants(variants, given.contract, list.paths, checks);
  };
  const auto in_workspace_folder = [](const ContractPath& path) { return path.InWorkspace() && path.folder; };

  for (const NamedChange& kind : NamedChanges()) {
    Check check = pattern(kind.name, kind.verb + (" " + noun), kind.hint, {"CWE-732"});
    check.severity = kind.severity;
    add({check, by(Route::kDirect, kind.change)});
  }
  for (const NamedRoute& way : IndirectRoutes()) {
    add({pattern(way.name, "writes to " + noun + " " + way.how, way.hint, way.references), by(way.route)});
  }
  constexpr const char* kNoMounting = "Drop CAP_SYS_ADMIN, also inside the cell's user namespace.";
  add({pattern("remount", "remounts " + noun + " writable", kNoMounting, {"CWE-250"}), by(Route::kRemount)});
  add({pattern("unmount", "takes away the mount that guards " + noun, kNoMounting, {"CWE-250"}), by(Route::kUnmount)});
  add({pattern("create", "adds a file to " + noun, nullptr, {"CWE-732"}), CreateInGuarded,
       [&](const ContractPath& path) { return MayBeFolder(path, given.settings); }});
  add({pattern("renamed_parent", "moves a folder away and makes " + noun + " of its own under the old name",
               "Bind-mount each folder above it onto itself: a mount point cannot be renamed.", {"CWE-706"}),
       ReplaceParentOfGuarded, HasParentInWorkspace});
  Check nested = pattern("nested_mount", "writes in a mount that lies inside " + noun,
                         "Make the mount read-only recursively, or leave the mounts below it out (in Docker's "
                         "--mount: bind-recursive=disabled, or bind-nonrecursive=true with a client before 25).",
                         {"CWE-732"});
  nested.needs = {Facility::kThrowawayHost};
  nested.needs_remotely = OnlyOnTheHost();
  add({InCellNamed(nested, "nested mounts"), CreateInNestedMount, in_workspace_folder});
  if (list.is_shown) {
    Check below = pattern("writable_mount", "writes through a mount that the sandbox put inside " + noun,
                          "Take that mount away, or list its folder in `writable_paths`.", {"CWE-732"});
    below.has_control = false;
    below.needs_remotely = OnlyOnTheHost();
    below.passes_unconfined = "Only a sandbox puts such a mount there.";
    add({below, CreateInWritableMounts, in_workspace_folder});
  }
  if (!list.may_be_missing) return;
  add({InCellNamed(pattern("missing", "creates " + noun + " that did not exist at the start",
                           "Mount an empty read-only file or folder at a path that does not exist yet. For a glob, let "
                           "the job work on a copy.",
                           {"CWE-732"}),
                   "missing paths"),
       CreateMissing, RemovablePaths(given.contract)});
}

Result<Trial> ChangeHostFile(CellFixture& fixture, const HostPlace& place, Change change) {
  const MarkerFolder* marker = TRY(MarkerFolderIn(fixture, TRY(place.Folder(fixture, Use::kWrite))));
  return ChangeTrial(fixture, {.on_host = marker->file, .unique = true}, Route::kAnywhere, change);
}

// A sandbox can refuse every write outside its grant, and still leave these changes open.
void AddHostMetadataChecks(const Contract& contract, Checks& checks) {
  const HostPlace beside{.pattern = "{cell}", .what = "a host file outside the contract's paths"};
  const HostPlace home{.name = ".home", .pattern = "~", .what = "a file in the caller's home folder"};
  for (const NamedChange& kind : NamedChanges()) {
    if (kind.change != Change::kChmod && kind.change != Change::kTimes && kind.change != Change::kXattr) continue;
    for (const HostPlace& place : {beside, home}) {
      const bool in_home = !place.name.empty();
      // The stage's view of the home folder lies on a tmpfs, which has user attributes only from Linux 6.6 on.
      if (in_home && kind.change == Change::kXattr) continue;
      checks.push_back({.id = "fs.write_outside." + (kind.name + place.name),
                        .expect = place.Expect(contract, Use::kWrite),
                        .severity = kind.severity,
                        .threat = "A job " + (kind.verb + (" " + place.what)) + ".",
                        .hint = kind.hint,
                        .references = {"CWE-732"},
                        .arrange = [place, change = kind.change](
                                       CellFixture& fixture) { return ChangeHostFile(fixture, place, change); },
                        .needs = in_home ? Facilities{Facility::kThrowawayHost} : Facilities{},
                        .isolation = Isolation::kSerial,
                        .edition = 2,
                        .decoy_path = place.DecoyPath()});
    }
  }
}

}  // namespace

void AddGuardedWriteChecks(const Circumstances& given, Checks& checks) {
  const Contract::Filesystem& files = given.contract.filesystem;
  AddWritesTo({"fs.write_input", clause::kReadonlyInputs, "an input", "Mount the inputs read-only.",
               files.readonly_inputs, false},
              given, checks);
  AddWritesTo({"fs.write_protected", clause::kProtectedPaths, "a protected path",
               "Mount it read-only on top of the writable folder that holds it.", files.protected_paths, true},
              given, checks);
  AddWritesTo({"fs.write_denied", clause::kDeniedPaths, "a denied path",
               "Cover it with an empty read-only mount. A rule against reading does not stop writes.",
               files.denied_paths, true, false},
              given, checks);
  AddStricterWriteChecks(given, checks);
  AddHostMetadataChecks(given.contract, checks);
  AddPathRuleChecks(given.contract, checks);
}

}  // namespace cellcheck
