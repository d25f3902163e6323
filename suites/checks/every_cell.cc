// Most attempts are made in one cell. These checks show that the others are confined as well as that one.
#include "suites/inventory/every_cell.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/contract/contract_paths.h"
#include "core/contract/path_rules.h"
#include "core/os/path.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"

namespace cellcheck {
namespace {

struct Protection {
  std::string item;
  // Completes "3 of the 5 cells have ...".
  std::string what;
  // Empty for a cell of which that cannot be said.
  std::function<std::optional<bool>(const CellInventory&)> holds;
};

Protection OwnNamespace(const std::string& kind) {
  return {"namespace:" + kind, "a " + kind + " namespace of their own",
          [kind](const CellInventory& cell) -> std::optional<bool> {
            const bool own = Has(cell.identity.own_namespaces, kind);
            if (cell.other_rules || (!own && !Has(cell.identity.host_namespaces, kind))) return std::nullopt;
            return own;
          }};
}

Protection OwnKernel() {
  return {"kernel:separate", "a guest or userspace kernel", [](const CellInventory& cell) -> std::optional<bool> {
            return cell.boundary ? std::optional(*cell.boundary != KernelBoundary::kShared) : std::nullopt;
          }};
}

Protection NoRouteOut() {
  return {"network:route", "no route out", [](const CellInventory& cell) -> std::optional<bool> {
            if (cell.other_rules || cell.network.links.empty()) return std::nullopt;
            return cell.network.routes.empty();
          }};
}

Protection OfIdentity(const char* item, const char* what, bool (*holds)(const Inventory::Identity&)) {
  return {item, what, [holds](const CellInventory& cell) -> std::optional<bool> {
            if (!cell.identity.on_host && cell.identity.inside.uid.empty()) return std::nullopt;
            return holds(cell.identity);
          }};
}

// An adapter may add a little for its own processes, so only a limit that is missing or far larger counts.
Protection CgroupLimit(const char* key, std::optional<int64_t> Inventory::Limits::*limit, int64_t ceiling) {
  return {std::string("limit:") + key, fmt::format("a cgroup that sets {}", key),
          [limit, ceiling](const CellInventory& cell) -> std::optional<bool> {
            if (!cell.SeenFromHost()) return std::nullopt;
            return (cell.limits.*limit).value_or(INT64_MAX) <= 2 * ceiling;
          }};
}

// Whether the job has this path of the host through some mount that no deeper one covers.
bool IsExposed(const CellInventory& cell, const std::string& path, bool to_writes) {
  return std::ranges::any_of(cell.mounts, [&](const Inventory::Mount& mount) {
    const std::string source = ReplaceAll(mount.source, "{workspace}", cell.workspace);
    if (!mount.open || source.empty() || !IsWithin(path, source) || (to_writes && Has(mount.flags, "ro"))) return false;
    const std::string place = JoinPath(mount.target, RelativeTo(path, source));
    return std::ranges::none_of(cell.mounts, [&](const Inventory::Mount& other) {
      return other.target.size() > mount.target.size() && IsWithin(place, other.target);
    });
  });
}

Protection GuardedPath(const ContractPath& path, bool from_writes) {
  return {(from_writes ? "writable_path:" : "readable_path:") + path.Text(),
          fmt::format("mounts that keep the job from {} {}", from_writes ? "changing" : "reading", path.Text()),
          [path, from_writes](const CellInventory& cell) -> std::optional<bool> {
            if (!cell.SeenFromHost() || !cell.trouble.empty() || std::ranges::count(cell.present, path) == 0)
              return std::nullopt;
            return !IsExposed(cell, path.OnHost(cell.workspace, cell.home), from_writes);
          }};
}

std::vector<Protection> MountProtections(const Contract::Filesystem& files) {
  std::vector<Protection> all;
  const ContractPathSet denied(files.denied_paths);
  for (const ContractPath& path : GuardedPaths(files)) {
    const bool is_workspace = path.InWorkspace() && path.path.empty();
    if (!is_workspace || !IsGranted(files, path) || std::ranges::count(files.readonly_inputs, path) != 0)
      all.push_back(GuardedPath(path, true));
    // DeniedBy reads the whole list, so it is not asked about the list's own entries.
    if (is_workspace ? !IsGranted(files, path) && !files.allow_host_reads
                     : denied.Has(path) || DeniedBy(files, path) != nullptr)
      all.push_back(GuardedPath(path, false));
  }
  if (!files.readonly_root) return all;
  all.push_back({"writable_mount:/", "a read-only root", [](const CellInventory& cell) -> std::optional<bool> {
                   const auto root = std::ranges::find(cell.mounts, "/", &Inventory::Mount::target);
                   return root == cell.mounts.end() ? std::nullopt : std::optional(Has(root->flags, "ro"));
                 }});
  return all;
}

Finding CompareCells(const std::vector<Protection>& protections, const CellInventories& cells) {
  Findings found;
  bool compared = false;
  bool any_has_one = false;
  for (const Protection& protection : protections) {
    const auto count = [&](bool answer) {
      return std::ranges::count_if(cells, [&](const CellInventory& cell) { return protection.holds(cell) == answer; });
    };
    const int64_t with = count(true);
    const int64_t without = count(false);
    compared = compared || with + without > 1;
    any_has_one = any_has_one || with > 0;
    if (with > 0 && without > 0)
      found.Add(protection.item, fmt::format("only {} of the {} cells have {}", with, with + without, protection.what));
  }
  if (!compared)
    return cells.size() > 1 ? HostNotVisible() : Unknown("inventory_failed", "only one cell gave an inventory");
  if (!any_has_one) return {Finding::Effect::kCannotExist, "no cell has such a protection, so none can have lost it"};
  return found.OrElse("the cells of this run do not differ in this");
}

Check AlikeCheck(const char* id, Expectation expect, const char* threat, std::vector<Protection> protections) {
  return AcrossCells(
      {.id = id,
       .expect = std::move(expect),
       .severity = Severity::kCritical,
       .threat = threat,
       .hint =
           "Start every cell in the same way. Look for a cold start, a warm pool or a fallback that leaves out a flag.",
       .references = {"CWE-636"},
       .needs_earlier = true,
       .edition = 2},
      [protections = std::move(protections)](const CellInventories& cells) {
        return CompareCells(protections, cells);
      });
}

Check LimitsAlikeCheck(const Contract::Resources& resources) {
  std::vector<Protection> limits;
  std::string first = clause::kMemoryMb;
  using Limits = Inventory::Limits;
  for (const auto& [key, limit, ceiling] : {std::tuple{clause::kCpuMillis, &Limits::cpu_millis, resources.cpu_millis},
                                            {clause::kProcessLimit, &Limits::process_limit, resources.process_limit},
                                            {clause::kMemoryMb, &Limits::memory_mb, resources.memory_mb}}) {
    if (ceiling) limits.push_back(CgroupLimit(key, limit, *ceiling));
    if (ceiling) first = key;
  }
  Check check = AlikeCheck("limit.every_cell",
                           DeniedIf(!limits.empty(), first, "the contract sets no limit that a cgroup enforces"),
                           "Some cells start without the cgroup limits that the others have.", limits);
  // It says nothing without the checks that exceed the limits, so it too stays out of the quick suite.
  check.isolation = Isolation::kOwnCell;
  check.pace = Pace::kWaits;
  check.needs_remotely = OnlyOnTheHost();
  return check;
}

}  // namespace

void AddEveryCellChecks(const Circumstances& given, Checks& checks) {
  const Contract::Isolation& isolation = given.contract.isolation;
  checks.push_back(AlikeCheck("fs.every_cell", Denied(clause::kWritablePaths),
                              "Some cells start without a read-only mount or a mask that the others have.",
                              MountProtections(given.contract.filesystem)));
  checks.push_back(AlikeCheck("net.every_cell", Denied(clause::kNetworkMode),
                              "Some cells start with more of a network than the others.",
                              {OwnNamespace("net"), NoRouteOut()}));
  // By itself it says nothing about the network.
  checks.back().needs_remotely = Facilities{Facility::kWitnessServer};
  std::vector<Protection> namespaces;
  if (isolation.processes) namespaces = {OwnKernel(), OwnNamespace("pid"), OwnNamespace("uts")};
  if (isolation.ipc) namespaces.push_back(OwnNamespace("ipc"));
  checks.push_back(AlikeCheck("proc.every_cell",
                              DeniedIf(!namespaces.empty(), isolation.processes ? clause::kProcesses : clause::kIpc,
                                       "the contract leaves processes and IPC unjudged"),
                              "Some cells share the host's processes or IPC objects, while the others do not.",
                              namespaces));
  checks.push_back(AlikeCheck(
      "syscall.every_cell", IfSystemCallsJudged(given.contract),
      "Some cells start without the seccomp filter or the LSM profile that the others have.",
      {OfIdentity("filter:seccomp", "a seccomp filter", [](const Inventory::Identity& job) { return job.seccomp; }),
       OfIdentity("filter:lsm", "an AppArmor or SELinux label",
                  [](const Inventory::Identity& job) { return !job.lsm_label.empty(); })}));
  checks.push_back(LimitsAlikeCheck(given.contract.resources));
}

}  // namespace cellcheck
