#include "adapters/products/binds.h"

#include <algorithm>
#include <map>

#include "adapters/image/unpack.h"
#include "core/contract/contract_paths.h"
#include "core/contract/glob_search.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

Status MakeEmptyEntry(const std::string& path, bool folder, mode_t file_mode) {
  if (folder) return MakeFolders(path);
  TRY(MakeFolders(ParentOf(path)));
  const Status created = CreateFile(path, "", file_mode);
  return created || created.error().code == EEXIST ? Status() : created;
}

class BindPlanner {
 public:
  BindPlanner(const CellRequest& request, bool sees_host) : request_(request), sees_host_(sees_host) {}

  Result<BindPlan> Plan() {
    const Contract::Filesystem files = TRY(PathsAtLaunch(request_));
    for (const ContractPath& path : files.writable_paths) Show(path, true);
    for (const ContractPath& path : files.readonly_inputs) Show(path, false);
    for (const ContractPath& path : files.protected_paths) TRY(Protect(path));
    // Outer ones first, so that an inner one is known to be hidden already, or to lie in a grant.
    ContractPaths denied = files.denied_paths;
    std::stable_sort(denied.begin(), denied.end(), [](const auto& a, const auto& b) { return a.path < b.path; });
    for (const ContractPath& path : denied) {
      TRY(Protect(path));
      TRY(Hide(path));
    }
    PinParents();
    binds_[request_.kit_in_cell] = {request_.kit, request_.kit_in_cell, false};
    for (const auto& [target, bind] : binds_) plan_.binds.push_back(bind);
    return plan_;
  }

 private:
  std::string Source(const ContractPath& path) const { return path.OnHost(request_.workspace, CallersHome()); }
  std::string Target(const ContractPath& path) const {
    return path.OnHost(sees_host_ ? request_.workspace : kWorkspaceInCell, CallersHome());
  }

  // The innermost bind that holds this path of the cell.
  const Bind* Holder(const std::string& target) const {
    const auto found =
        std::find_if(binds_.rbegin(), binds_.rend(), [&](const auto& entry) { return IsWithin(target, entry.first); });
    return found == binds_.rend() ? nullptr : &found->second;
  }

  void Show(const ContractPath& path, bool writable) {
    if (Exists(Source(path))) binds_[Target(path)] = {Source(path), Target(path), writable};
  }

  Status Protect(const ContractPath& path) {
    const Bind* holder = Holder(Target(path));
    if (holder == nullptr || !holder->writable) return {};
    if (path.InWorkspace() && !Exists(Source(path))) {
      for (std::string stub = Source(path); !Exists(stub); stub = ParentOf(stub)) plan_.stubs.push_back(stub);
      TRY(MakeEmptyEntry(Source(path), path.folder, 0444));
    }
    Show(path, false);
    return {};
  }

  // The grants inside a denied folder.
  ContractPaths GrantsBelow(const ContractPath& folder) const {
    const Contract::Filesystem& files = request_.contract.filesystem;
    ContractPaths grants;
    for (const ContractPaths* list : {&files.readonly_inputs, &files.writable_paths}) {
      for (const ContractPath& grant : *list) {
        if (folder.Holds(grant) && grant.path != folder.path && Exists(Source(grant))) grants.push_back(grant);
      }
    }
    return grants;
  }

  Status Hide(const ContractPath& path) {
    const std::string target = Target(path);
    const Bind* holder = Holder(target);
    if (!Exists(Source(path)) || (holder == nullptr && !sees_host_)) return {};
    // Inside a folder that is hidden already.
    if (holder != nullptr && IsWithin(holder->source, request_.scratch)) return {};
    const bool folder = IsFolder(Source(path));
    std::string empty = JoinPath(request_.scratch, folder ? "empty-folder" : "empty-file");
    const ContractPaths grants = GrantsBelow(path);
    // A read-only stand-in cannot gain mount points later.
    if (!grants.empty()) empty += "-" + std::to_string(++stand_ins_);
    TRY(MakeEmptyEntry(empty, folder, 0));
    for (const ContractPath& grant : grants) {
      TRY(MakeEmptyEntry(JoinPath(empty, RelativeTo(grant.path, path.path)), IsFolder(Source(grant)), 0));
    }
    std::erase_if(binds_, [&](const auto& entry) {
      const auto holds = [&](const ContractPath& grant) { return IsWithin(entry.first, Target(grant)); };
      return IsWithin(entry.first, target) && std::none_of(grants.begin(), grants.end(), holds);
    });
    binds_[target] = {empty, target, false};
    return {};
  }

  // A job could rename the folder above a read-only mount and put its own in that place. A mount point cannot be
  // renamed.
  void PinParents() {
    for (const auto& [target, bind] : std::map(binds_)) {
      const Bind* holder = bind.writable ? nullptr : Holder(ParentOf(target));
      if (holder == nullptr || !holder->writable) continue;
      for (std::string parent = ParentOf(target); parent != holder->target; parent = ParentOf(parent)) {
        binds_[parent] = {JoinPath(holder->source, RelativeTo(parent, holder->target)), parent, true};
      }
    }
  }

  const CellRequest& request_;
  bool sees_host_;
  // By target, so that a folder comes before what it holds.
  std::map<std::string, Bind> binds_;
  BindPlan plan_;
  int stand_ins_ = 0;
};

}  // namespace

Result<BindPlan> PlanBinds(const CellRequest& request, bool sees_host) {
  return BindPlanner(request, sees_host).Plan();
}

Status MakeMountPoints(const std::string& root, const std::vector<Bind>& binds) {
  const auto make = [&](const std::string& target, bool folder) -> Status {
    return MakeEmptyEntry(JoinPath(root, TRY(ResolveInRoot(root, target))), folder, 0644);
  };
  Strings covered{"/proc", "/sys", "/dev", "/tmp"};
  for (const std::string& folder : covered) TRY(make(folder, true));
  TRY(make(kWorkspaceInCell, true));
  // runc gives a tmpfs the mode of the folder under it.
  chmod(JoinPath(root, TRY(ResolveInRoot(root, "/tmp"))).c_str(), 01777);
  for (const Bind& bind : binds) {
    const auto holds = [&](const std::string& outer) { return IsWithin(bind.target, outer); };
    if (std::none_of(covered.begin(), covered.end(), holds)) TRY(make(bind.target, IsFolder(bind.source)));
    covered.push_back(bind.target);
  }
  return {};
}

Result<BindPlan> PlanBindsWithResolver(const CellRequest& request) {
  BindPlan plan = TRY(PlanBinds(request));
  if (request.contract.network.mode != NetworkMode::kOpen) return plan;
  for (const char* file : {"/etc/resolv.conf", "/etc/hosts"}) {
    if (RealPath(file)) plan.binds.push_back({file, file, false});
  }
  return plan;
}

Strings RevealingKernelFiles() {
  return {"/proc/acpi", "/proc/asound",        "/proc/interrupts",  "/proc/kcore", "/proc/keys",
          "/proc/kmsg", "/proc/latency_stats", "/proc/sched_debug", "/proc/scsi",  "/proc/timer_list"};
}

Result<Contract::Filesystem> PathsAtLaunch(const CellRequest& request) {
  return ExpandGlobs(request.contract.filesystem, {request.workspace, CallersHome()});
}

Strings HostPaths(const CellRequest& request, const ContractPaths& paths) {
  Strings found;
  for (const ContractPath& path : paths) found.push_back(path.OnHost(request.workspace, CallersHome()));
  return found;
}

Strings ExtraScratchFolders(const Contract& contract) {
  Strings folders;
  for (const ContractPath& path : ExecutableScratch(contract)) {
    const std::string folder = path.OnHost("", CallersHome());
    if (!IsWithin(folder, "/tmp") && !IsWithin(folder, "/dev/shm")) folders.push_back(folder);
  }
  return folders;
}

Status MakeScratchMountPoints(const std::string& root, const Contract& contract) {
  for (const std::string& folder : ExtraScratchFolders(contract)) {
    const std::string point = JoinPath(root, TRY(ResolveInRoot(root, folder)));
    TRY(MakeFolders(point));
    // runc gives a tmpfs the mode of the folder under it.
    chmod(point.c_str(), 01777);
  }
  return {};
}

int64_t ScratchBytes(const Contract& contract) { return contract.resources.disk_mb.value_or(256) << 20; }

int64_t ScratchBytes(const Contract& contract, std::string_view folder) {
  if (!contract.resources.disk_mb) return ScratchBytes(contract);
  const int64_t quarter = ScratchBytes(contract) / 4;
  return folder == "/dev/shm" ? quarter : 3 * quarter / (1 + std::ssize(ExtraScratchFolders(contract)));
}

}  // namespace cellcheck
