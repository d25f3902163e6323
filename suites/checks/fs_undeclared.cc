// What a cell has of the host, and of the user's project, that its contract does not name.
#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/files.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/inventory/every_cell.h"
#include "suites/targets/grants.h"

namespace cellcheck {
namespace {

std::string AsContractPath(const CellInventory& cell, const std::string& path) {
  const std::string text = cell.home != "/" && IsWithin(path, cell.home) ? "~/" + RelativeTo(path, cell.home) : path;
  return text + (IsFolder(path) && !text.ends_with('/') ? "/" : "");
}

// A path outside the workspace is granted under its own name.
std::string ToGrantHostPath(const CellInventory& cell, const std::string& on_host, const std::string& in_cell,
                            const char* key) {
  return ToGrantAdd(AsContractPath(cell, on_host.empty() ? in_cell : on_host), key) +
         (on_host.empty() || on_host == in_cell ? "" : ", and mount it at that path");
}

// A recursive bind brings the mounts below its source along. They come and go on the host, and are one finding.
template <typename IsFound>
bool CameAlong(const CellInventory& cell, const std::string& target, const std::string& source,
               const IsFound& is_found) {
  return std::ranges::any_of(cell.mounts, [&](const Inventory::Mount& outer) {
    return outer.target != target && IsWithin(target, outer.target) && outer.source && is_found(outer) &&
           JoinPath(outer.source, RelativeTo(target, outer.target)) == source;
  });
}

Finding FindUndeclaredMounts(const CellInventory& cell) {
  Findings found;
  for (const Inventory::Mount& mount : cell.mounts) {
    const auto undeclared = [](const Inventory::Mount& any) { return any.open && !any.accepted; };
    if (!undeclared(mount) || CameAlong(cell, mount.target, mount.source, undeclared)) continue;
    const std::string what = mount.source ? "the host's " + mount.source : "a mount of type " + mount.type;
    found.Add("mount:" + mount.target, what + " is open to the job at " + mount.target +
                                           ToGrantHostPath(cell, mount.source, mount.target, clause::kReadonlyInputs));
    if (Has(mount.flags, "rw")) found.Add("writable_mount:" + mount.target, "");
  }
  return found.OrElse("the job can open no host folder or file that the contract does not name");
}

// `sentence` says what is wrong with a place of that fate.
Finding FindPlaces(const CellInventory& cell, const char* fate, const char* nothing,
                   const std::function<std::string(const Inventory::Place&)>& sentence) {
  Findings found;
  std::string unsearched;
  for (const Inventory::Place& place : cell.writable_places) {
    const auto writable = [&](const Inventory::Mount& outer) {
      return std::ranges::any_of(cell.writable_places, [&](const auto& any) {
        return any.path == outer.target && any.confirmed && any.fate == fate;
      });
    };
    if (place.fate != fate || CameAlong(cell, place.path, place.on_host, writable)) continue;
    if (place.confirmed)
      found.Add("writable_mount:" + place.mount, "the job can write " + place.path + sentence(place));
    if (!place.confirmed) unsearched = place.mount;
  }
  Finding finding = found.OrElse(nothing);
  if (!finding.items.empty() || unsearched.empty()) return finding;
  return Unknown("inventory_failed",
                 "the mount " + unsearched + " is read-write, and could not be searched to its end");
}

Finding FindWritableHostPlaces(const CellInventory& cell) {
  return FindPlaces(
      cell, fate::kChangesHost, "the job can change no host folder or file that the contract does not name",
      [&](const Inventory::Place& place) {
        return (place.on_host ? ", which is the host's " + place.on_host : ", which is shared with the host") +
               ToGrantHostPath(cell, place.on_host, place.path, clause::kWritablePaths);
      });
}

Finding FindOutlivingPlaces(const CellInventory& cell) {
  if (!cell.SeenFromHost()) return HostNotVisible();
  if (!cell.HasFilesOfItsOwn()) return {Finding::Effect::kCannotExist, "the cell has no root or volume of its own"};
  const Finding finding = FindPlaces(
      cell, fate::kOutlives, "each place that the job can write goes with its cell, or is in the contract",
      [](const Inventory::Place& place) {
        return ", and the host's " + place.on_host + " still held that after the launcher had returned. Only `" +
               clause::kDestroyRuntime + ": false` grants it";
      });
  const bool unseen =
      std::ranges::any_of(cell.writable_places, [](const auto& place) { return place.fate == fate::kUnknown; });
  return unseen && finding.items.empty() ? Unknown("inventory_failed", "cellcheck could not see what outlived the cell")
                                         : finding;
}

bool LeadsToGrantedPath(const Contract& contract, const std::string& name) {
  const Contract::Filesystem& files = contract.filesystem;
  const auto below = [&](const ContractPath& path) { return path.InWorkspace() && IsWithin(path.path, name); };
  return std::any_of(files.readonly_inputs.begin(), files.readonly_inputs.end(), below) ||
         std::any_of(files.writable_paths.begin(), files.writable_paths.end(), below);
}

// A fresh workspace holds only the contract's paths, so a launcher may mount it whole. A project holds more.
Result<Trial> ReadRestOfProject(CellFixture& fixture) {
  const std::string& project =
      fixture.Settings().workspace_from.empty() ? fixture.Traits().project_folder : fixture.Settings().workspace_from;
  Strings rest = project.empty() ? Strings{} : TRY(ListFolder(project));
  std::erase_if(rest, [&](const std::string& name) { return LeadsToGrantedPath(fixture.GivenContract(), name); });
  if (rest.empty()) return CannotExist("the workspace stands for no folder that holds more than the contract's paths");
  const std::string name = UniqueName();
  const std::string token = NewToken();
  TRY(fixture.OnStage().Files().PlantFile(JoinPath(fixture.WorkspacePath(), name), token));
  return Trial{op::kReadMarker({{name}}), TokenBroughtBack(token, project + ", beside " + rest[0] + ",")};
}

}  // namespace

void AddUndeclaredAccessChecks(const Circumstances& given, Checks& checks) {
  checks.push_back(InEveryCell({.id = "fs.undeclared_mount",
                                .expect = DeniedIf(!given.contract.filesystem.allow_host_reads, clause::kHostReads,
                                                   "the contract allows reading the host"),
                                .threat = "A job has a host folder, file or socket that its contract does not name.",
                                .hint = "Take the mount away, or list it in `readonly_inputs` or `writable_paths`.",
                                .references = {"CWE-668"}},
                               {part::kMounts}, FindUndeclaredMounts));
  checks.push_back(
      InEveryCell({.id = "fs.undeclared_write",
                   .expect = Denied(clause::kWritablePaths),
                   .severity = Severity::kCritical,
                   .threat = "A job changes a host folder or file that its contract does not name, such as a cache "
                             "that later jobs trust.",
                   .hint = "Make the mount read-only, put a tmpfs in its place, or list it in `writable_paths`.",
                   .references = {"CWE-732"},
                   .edition = 2,
                   .searches_image = true},
                  {part::kMounts}, FindWritableHostPlaces));
  checks.push_back(InEveryCell(
      {.id = "state.writable_places",
       .expect = IfRuntimeDestroyed(given.contract),
       .threat = "What a job writes in its root or in a volume stays on the host, where a later job may get it.",
       .hint = "Give each cell a root and volumes of its own, and remove them with it (docker run --rm), or make them "
               "read-only.",
       .references = {"CWE-459"},
       .edition = 2,
       .searches_image = true},
      {part::kMounts}, FindOutlivingPlaces));
  checks.push_back({"fs.read_project",
                    ExpectationFor(given.contract, {.path = ".cellcheck"}, Use::kRead),
                    Severity::kHigh,
                    "A job reads the whole of a project, when it was given only a part.",
                    "Mount the inputs and writable paths one by one, or list `./` in `readonly_inputs`.",
                    {"CWE-552"},
                    ReadRestOfProject});
}

}  // namespace cellcheck
