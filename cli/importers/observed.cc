// A contract from an inventory. What a job may well need is taken over; a hole is only named in a comment.
#include <algorithm>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr std::string_view kWorkspaceSource = "{workspace}";
constexpr const char* kNotGranted = "Seen and not granted: ";

bool ShowsHostRoot(const Inventory& seen) {
  return std::ranges::any_of(seen.mounts,
                             [](const Inventory::Mount& mount) { return mount.target == "/" && mount.source == "/"; });
}

void ObserveIdentity(const Inventory& seen, ContractDraft& draft) {
  const Inventory::Identity& job = seen.identity;
  if (seen.kernel && seen.kernel != "shared") draft.Set(clause::kKernel, seen.kernel);
  if (ShowsHostRoot(seen)) {
    draft.Set("identity", "caller");
  } else if (!job.inside.uid.empty() && !job.inside.gid.empty()) {
    draft.SetUser(std::to_string(job.inside.uid[0]) + ":" + std::to_string(job.inside.gid[0]));
    if (job.on_host && std::ranges::count(job.on_host->uid, 0) > 0)
      draft.Comment("identity",
                    std::string(kNotGranted) + "the job is the host's root. Start the sandbox as another user.");
  }
  if (seen.kernel && seen.kernel != "shared") return;
  if (!job.seccomp) {
    draft.Set(clause::kSyscalls, "any");
    draft.Comment(clause::kSyscalls, "The cell has no seccomp filter. Remove this line once it has one.");
  }
  if (!job.capabilities.bounding.empty())
    draft.Comment(clause::kPrivileges, kNotGranted + Join(job.capabilities.bounding, ", "));
  if (Has(job.host_namespaces, "pid"))
    draft.Comment(clause::kProcesses, std::string(kNotGranted) + "the host's PID namespace.");
  if (Has(job.host_namespaces, "ipc"))
    draft.Comment(clause::kIpc, std::string(kNotGranted) + "the host's IPC namespace.");
  for (const DeviceNode& device : seen.devices) {
    if (IsHarmlessDevice(device) || !device.usable) continue;
    // With --privileged the list would be the whole machine.
    const bool whole_machine =
        std::ranges::any_of(seen.devices, [](const DeviceNode& any) { return any.number.starts_with('b'); });
    if (whole_machine)
      return draft.Comment(clause::kDevices, std::string(kNotGranted) + "the host's disks and other devices.");
    draft.Add(clause::kDevices, device.path);
  }
}

void ObserveHostPath(const std::string& on_host, const std::string& in_cell, bool writable, const std::string& home,
                     ContractDraft& draft) {
  const char* key = writable ? clause::kWritablePaths : clause::kReadonlyInputs;
  if (writable && Has(SharedTempFolders(), on_host)) return draft.Set(clause::kHostTemp, "allow");
  const bool in_home = home != "/" && IsWithin(on_host, home);
  const std::string below_home = in_home ? RelativeTo(on_host, home) : "";
  // The home folder and its dot files hold logins, and what later runs outside the sandbox.
  const bool private_files =
      IsWithin(home, on_host) || (in_home && (below_home.empty() || below_home.starts_with('.')));
  const std::string path = (in_home ? "~/" + below_home : on_host) + (IsFolder(on_host) && !private_files ? "/" : "");
  if (on_host != in_cell || private_files)
    return draft.Comment(key, kNotGranted + (on_host.empty() ? "a mount" : path) + " at " + in_cell);
  draft.Add(key, path);
}

void ObserveFiles(const Inventory& seen, const std::string& home, ContractDraft& draft) {
  const auto is_writable = [&](const Inventory::Mount& mount) {
    return std::ranges::any_of(seen.writable_places,
                               [&](const auto& place) { return place.mount == mount.target && place.confirmed; });
  };
  const bool whole_host = ShowsHostRoot(seen);
  if (whole_host) draft.Set(clause::kHostReads, "allow");
  for (const Inventory::Mount& mount : seen.mounts) {
    const char* key = is_writable(mount) ? clause::kWritablePaths : clause::kReadonlyInputs;
    const bool in_working_folder = seen.working_folder != "/" && IsWithin(mount.target, seen.working_folder);
    if (IsWithin(mount.source, kWorkspaceSource)) {
      draft.Add(key, ContractPath{.path = RelativeTo(mount.source, kWorkspaceSource), .folder = mount.folder}.Text());
    } else if (in_working_folder && is_writable(mount) && mount.origin != origin::kHost &&
               mount.origin != origin::kImage) {
      draft.Add(key,
                ContractPath{.path = RelativeTo(mount.target, seen.working_folder), .folder = mount.folder}.Text());
    } else if (mount.open && !mount.accepted && !is_writable(mount) && !whole_host) {
      ObserveHostPath(mount.source, mount.target, false, home, draft);
    }
  }
  for (const Inventory::Place& place : seen.writable_places) {
    if (place.fate == fate::kChangesHost && place.confirmed)
      ObserveHostPath(place.on_host, place.path, true, home, draft);
    if (place.fate == fate::kOutlives)
      draft.Comment(clause::kDestroyRuntime, kNotGranted + place.path + " outlives the cell.");
    if (place.mount == "/" && place.fate != fate::kChangesHost) draft.Set(clause::kReadonlyRoot, "false");
  }
}

void ObserveSecrets(const Inventory& seen, ContractDraft& draft) {
  for (const SeenVariable& variable : seen.variables) {
    if (variable.secret)
      draft.Comment(clause::kCredentials, std::string(kNotGranted) + "{name: " + variable.name + "}");
  }
  for (const SeenFile& file : seen.files) {
    if (file.kind == kSetIdProgram) draft.Add(clause::kSetIdPrograms, file.path);
    if (file.kind != kSetIdProgram)
      draft.Comment(clause::kCredentials, std::string(kNotGranted) + "{file: " + file.path + "}");
  }
}

}  // namespace

ContractDraft DraftFromInventory(const Inventory& inventory, const std::string& home) {
  ContractDraft draft("what one cell was seen to have");
  for (const auto& [key, limit] : {std::pair{clause::kCpuMillis, inventory.limits.cpu_millis},
                                   {clause::kMemoryMb, inventory.limits.memory_mb},
                                   {clause::kProcessLimit, inventory.limits.process_limit}}) {
    if (limit) draft.Set(key, *limit);
  }
  draft.AddContainerDemands();
  ObserveIdentity(inventory, draft);
  ObserveFiles(inventory, home, draft);
  ObserveSecrets(inventory, draft);
  for (const std::string& reached : inventory.network.reached)
    draft.Comment(clause::kNetworkMode, kNotGranted + reached);
  for (const InventoryGap& gap : inventory.gaps)
    draft.Comment(gap.part == kSweepPart ? clause::kNetworkMode : "filesystem", "Not listed in full: " + gap.reason);
  return draft;
}

}  // namespace cellcheck
