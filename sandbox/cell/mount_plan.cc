#include "sandbox/cell/mount_plan.h"

#include <algorithm>
#include <set>

#include "core/contract/contract_paths.h"
#include "core/contract/glob_search.h"
#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"
#include "sandbox/cell/host_paths.h"
#include "sandbox/cell/system_mounts.h"

namespace cellcheck {
namespace {

class RootPlanner {
 public:
  // `paths` are the contract's, with the globs expanded.
  RootPlanner(const Contract& contract, const Contract::Filesystem& paths, const CellPlaces& places)
      : contract_(contract), paths_(paths), places_(places) {}

  Result<Policy::Root> Plan(const Policy::Identity& identity) {
    root_.writable = !paths_.readonly_root;
    root_.working_folder = WorkspaceInCell();
    TRY(AddSystem(identity));
    AddTempFolders();
    TRY(CheckNoGlobInSharedTemp());
    TRY(AddExecutableScratch());
    AddWorkspaceAndKit();
    for (const ContractPath& path : paths_.writable_paths) TRY(AddWritable(path));
    for (const ContractPath& path : paths_.readonly_inputs) TRY(AddInput(path));
    if (!paths_.protected_paths.empty() || !paths_.denied_paths.empty()) host_mounts_ = TRY(ReadMountTable());
    for (const ContractPath& path : paths_.protected_paths) AddGuard(path, Kind::kProtect, Role::kProtected);
    for (const ContractPath& path : paths_.denied_paths) AddGuard(path, Kind::kHide, Role::kDenied);
    const auto depth = [](const CellMount& mount) { return std::count(mount.target.begin(), mount.target.end(), '/'); };
    std::stable_sort(root_.mounts.begin(), root_.mounts.end(),
                     [&](const CellMount& a, const CellMount& b) { return depth(a) < depth(b); });
    return std::move(root_);
  }

 private:
  using Kind = CellMount::Kind;
  using Role = CellMount::Role;

  // A part of the host that the cell sees, directly or as a copy.
  struct View {
    std::string resolved;
    std::string target;
    bool writable;
  };

  std::string OnHost(const ContractPath& path) const { return path.OnHost(places_.workspace, places_.home); }
  std::string InCell(const ContractPath& path) const { return path.OnHost(root_.working_folder, places_.home); }

  bool HasWorkspace() const { return places_.workspace != kNoWorkspace; }

  // Where the cell can also name the host's folders, the workspace must cover its own.
  std::string WorkspaceInCell() const {
    constexpr const char* kUsual = "/workspace";
    bool taken = paths_.allow_host_reads || paths_.allow_host_temp || IsWithin(places_.kit_in_cell, kUsual);
    for (const ContractPaths* list : {&paths_.readonly_inputs, &paths_.writable_paths}) {
      for (const ContractPath& path : *list) {
        const std::string host = OnHost(path);
        taken = taken || (!path.InWorkspace() && (IsWithin(host, kUsual) || IsWithin(places_.workspace, host)));
      }
    }
    return taken && HasWorkspace() ? places_.workspace : kUsual;
  }

  void Add(CellMount mount) {
    if (mount.kind == Kind::kBind) views_.push_back({ResolveAsFarAsExists(mount.source), mount.target, mount.writable});
    root_.mounts.push_back(std::move(mount));
  }

  Status AddSystem(const Policy::Identity& identity) {
    if (paths_.allow_host_reads && !places_.root.empty()) {
      return Fail("cannot honour both image and filesystem.host_reads: the cell has one root");
    }
    CellMounts system = paths_.allow_host_reads ? TRY(WholeRootMounts("/", Role::kHostRoot))
                        : places_.root.empty()  ? HostSystemMounts(identity)
                                                : TRY(WholeRootMounts(places_.root, Role::kSystem));
    if (contract_.needs_account && paths_.allow_host_reads) TRY(AddAccount(system, "/", Role::kHostRoot, identity));
    if (contract_.needs_account && !places_.root.empty())
      TRY(AddAccount(system, places_.root, Role::kSystem, identity));
    for (CellMount& mount : system) {
      const auto denies = [&](const ContractPath& path) { return IsWithin(mount.target, InCell(path)); };
      if (std::none_of(paths_.denied_paths.begin(), paths_.denied_paths.end(), denies)) Add(std::move(mount));
    }
    for (CellMount& mount : KernelMounts()) root_.mounts.push_back(std::move(mount));
    return {};
  }

  void AddTempFolders() {
    temp_folders_ = {"/tmp", "/var/tmp"};
    const std::string callers = TempFolder();
    const bool seen = paths_.allow_host_reads || paths_.allow_host_temp;
    if (seen && !Has(temp_folders_, callers) && !IsWithin(callers, "/tmp")) temp_folders_.push_back(callers);
    for (const std::string& folder : temp_folders_) {
      if (paths_.allow_host_temp && IsFolder(folder)) {
        Add({Kind::kBind, Role::kHostTemp, folder, folder, true});
      } else {
        Add({Kind::kVolume, Role::kScratch, "scratch" + folder, folder, true});
      }
    }
    KeepHomeOutOfTemp();
    temp_folders_.emplace_back("/dev/shm");
  }

  Status AddExecutableScratch() {
    const ContractPaths scratch = ExecutableScratch(contract_);
    const ContractPathSet covered(scratch);
    for (const ContractPath& path : paths_.executable_paths) {
      if (contract_.MayWrite(path) || covered.Holder(path)) continue;
      return Fail("cannot make the system folder " + path.Text() + " an executable path; add it to writable_paths");
    }
    for (const ContractPath& path : scratch) {
      const std::string target = InCell(path);
      const auto holds = [&](const std::string& folder) { return IsWithin(target, folder); };
      // A home folder is kept apart from the temp folder that it lies in.
      if (path.base == ContractPath::Base::kRoot && std::any_of(temp_folders_.begin(), temp_folders_.end(), holds))
        continue;
      Add({Kind::kVolume, Role::kScratch, "scratch" + target, target, true});
    }
    return {};
  }

  // Whether a guard holds something in this folder of the host, or as a glob may come to.
  bool ReachesInto(const ContractPath& written, const std::string& folder) const {
    const ContractPath guard = WithoutTrailingStars(written);
    const std::string top = OnHost(FixedPartOf(guard));
    if (IsWithin(top, folder)) return true;
    if (!IsGlob(guard) || !IsWithin(folder, top)) return false;
    const Strings globs = Split(RelativeTo(guard.path, FixedPartOf(guard).path), '/');
    GlobPlaces places = StartOfGlob(globs);
    for (const std::string& name : Split(RelativeTo(folder, top), '/')) places = StepInGlob(globs, places, name);
    return std::find(places.begin(), places.end(), true) != places.end();
  }

  // The job writes straight to these, where no mount can keep it from making a new match.
  Status CheckNoGlobInSharedTemp() const {
    if (!paths_.allow_host_temp) return {};
    for (const ContractPaths* list : {&contract_.filesystem.denied_paths, &contract_.filesystem.protected_paths}) {
      for (const ContractPath& guard : *list) {
        if (guard.base != ContractPath::Base::kRoot || !IsGlob(WithoutTrailingStars(guard))) continue;
        for (const std::string& folder : temp_folders_) {
          if (folder == "/dev/shm" || !ReachesInto(guard, folder)) continue;
          return Fail("cannot guard " + guard.Text() + " in " + folder +
                      ", which filesystem.host_temp shares: the job could create a new match there");
        }
      }
    }
    return {};
  }

  // A home folder that lies in a temp folder is still a home folder.
  void KeepHomeOutOfTemp() {
    const std::string& home = places_.home;
    const auto holds = [&](const std::string& folder) { return folder != home && IsWithin(home, folder); };
    if (std::none_of(temp_folders_.begin(), temp_folders_.end(), holds) || !IsFolder(home)) return;
    if (paths_.allow_host_reads) {
      Add({Kind::kBind, Role::kHostRoot, home, home});
    } else if (paths_.allow_host_temp) {
      Add({Kind::kVolume, Role::kSystem, "home", home});
    }
  }

  void AddWorkspaceAndKit() {
    if (paths_.allow_host_reads && HasWorkspace()) {
      Add({Kind::kBind, Role::kWorkspace, places_.workspace, root_.working_folder});
    } else {
      Add({Kind::kVolume, Role::kWorkspace, "workspace", root_.working_folder});
    }
    if (places_.kit.empty()) return;
    Add({Kind::kBind, Role::kKit, places_.kit, places_.kit_in_cell});
    if (paths_.allow_host_temp && places_.kit != places_.kit_in_cell) {
      Add({Kind::kBind, Role::kKit, places_.kit, places_.kit});
    }
  }

  // Outside the workspace a folder is shared as it is, unless a limit, the allowlist or a guard needs a copy.
  bool NeedsCopy(const ContractPath& path) const {
    if (path.InWorkspace() || !Exists(OnHost(path))) return true;
    if (contract_.resources.disk_mb || contract_.resources.output_bytes || contract_.cleanup.retain_outputs_only) {
      return true;
    }
    const Contract::Filesystem& written = contract_.filesystem;
    const auto guards = [&](const ContractPath& guard) { return ReachesInto(guard, OnHost(path)); };
    return std::any_of(written.protected_paths.begin(), written.protected_paths.end(), guards) ||
           std::any_of(written.denied_paths.begin(), written.denied_paths.end(), guards);
  }

  Status AddWritable(const ContractPath& path) {
    const std::string host = OnHost(path);
    if (!contract_.MayWrite(path) || (!path.InWorkspace() && Has(temp_folders_, host))) return {};
    if (host == "/") return Fail("cannot make the whole of / a writable path");
    const std::string resolved = ResolveAsFarAsExists(host);
    if (path.InWorkspace() && resolved != JoinPath(ResolveAsFarAsExists(places_.workspace), path.path)) {
      return Fail("the writable path " + path.Text() + " goes through a symbolic link");
    }
    if (!NeedsCopy(path)) {
      Add({.role = Role::kWritable, .source = host, .target = host, .writable = true, .covers_sockets = true});
      return {};
    }
    const bool folder = Exists(host) ? IsFolder(host) : path.folder;
    root_.copies.push_back({path.base, path.path, folder});
    views_.push_back({resolved, InCell(path), true});
    Add({Kind::kVolume, Role::kWritable, VolumePathOf(path.base, path.path), InCell(path), true, folder});
    return {};
  }

  Status AddInput(const ContractPath& path) {
    if (path.InWorkspace() && !HasWorkspace()) return {};
    const std::string resolved = TRY(While("the input " + path.Text(), RealPath(OnHost(path))));
    if (path.InWorkspace() && !IsWithin(resolved, ResolveAsFarAsExists(places_.workspace))) {
      return Fail("the input " + path.Text() + " is a link to " + resolved + ", outside the workspace");
    }
    if (resolved == "/") return Fail("cannot show the whole of / as an input; use filesystem.host_reads");
    PinParentsOf(InCell(path));
    Add({.role = Role::kInput, .source = resolved, .target = InCell(path), .covers_sockets = true});
    return {};
  }

  void AddGuard(const ContractPath& path, Kind kind, Role role) {
    const std::string resolved = ResolveAsFarAsExists(OnHost(path));
    Strings names = MountAliasesOf(resolved, host_mounts_);
    names.push_back(resolved);
    Strings targets{InCell(path)};
    for (const View& view : views_) {
      for (const std::string& name : names) {
        if (!IsWithin(name, view.resolved)) continue;
        const std::string target = JoinPath(view.target, RelativeTo(name, view.resolved));
        if (!Has(targets, target)) targets.push_back(target);
      }
    }
    for (const std::string& target : targets) {
      PinParentsOf(target);
      root_.mounts.push_back({kind, target == targets[0] ? role : Role::kAlias, "", target, false, path.folder});
    }
  }

  // Otherwise the job could move a parent aside and make the path anew.
  void PinParentsOf(const std::string& target) {
    const View* holder = nullptr;
    for (const View& view : views_) {
      const bool deeper = holder == nullptr || view.target.size() >= holder->target.size();
      if (deeper && view.target != target && IsWithin(target, view.target)) holder = &view;
    }
    if (holder == nullptr || !holder->writable) return;
    for (std::string parent = ParentOf(target); parent != holder->target; parent = ParentOf(parent)) {
      if (pinned_.insert(parent).second) root_.mounts.push_back({Kind::kPin, Role::kPin, "", parent});
    }
  }

  const Contract& contract_;
  const Contract::Filesystem& paths_;
  const CellPlaces& places_;
  Policy::Root root_;
  std::vector<View> views_;
  std::vector<MountEntry> host_mounts_;
  Strings temp_folders_;
  std::set<std::string> pinned_;
};

// An absolute glob also speaks of the image's own files.
Status AddMatchesInImage(const Contract::Filesystem& written, const CellPlaces& places, Contract::Filesystem& paths) {
  const Contract::Filesystem found = TRY(ExpandGlobs(written, {kNoWorkspace, kNoWorkspace, places.root}));
  for (const auto list : {&Contract::Filesystem::denied_paths, &Contract::Filesystem::protected_paths}) {
    ContractPathSet known(paths.*list);
    for (const ContractPath& match : found.*list) {
      if (known.Add(match)) (paths.*list).push_back(match);
    }
  }
  return {};
}

}  // namespace

Result<Policy::Root> PlanRoot(const Contract& contract, const CellPlaces& places, const Policy::Identity& identity) {
  Contract::Filesystem paths = TRY(ExpandGlobs(contract.filesystem, {places.workspace, places.home}));
  if (!places.root.empty()) TRY(AddMatchesInImage(contract.filesystem, places, paths));
  return RootPlanner(contract, paths, places).Plan(identity);
}

}  // namespace cellcheck
