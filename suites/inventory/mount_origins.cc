#include "suites/inventory/mount_origins.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/tree.h"
#include "suites/inventory/harmless_mounts.h"
#include "suites/targets/grants.h"
#include "suites/targets/host_mounts.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

constexpr const char* kByContract = "the contract grants it";

bool IsReadOnlyMount(const MountEntry& mount) { return Has(mount.options, "ro") || Has(mount.super_options, "ro"); }

// The folders that an overlay names in `lowerdir` or `upperdir`, as far as they are the host's paths.
Strings LayersOf(const MountEntry& mount, const std::string& option) {
  Strings layers;
  for (const std::string& setting : mount.super_options) {
    if (!setting.starts_with(option)) continue;
    for (const std::string& layer : Split(setting.substr(setting.find('=') + 1), ':')) {
      // bubblewrap mounts while the host is at /oldroot.
      const std::string path = IsWithin(layer, "/oldroot") ? "/" + RelativeTo(layer, "/oldroot") : layer;
      if (path.starts_with('/') && !IsWithin(path, "/proc") && Exists(path)) layers.push_back(path);
    }
  }
  return layers;
}

std::string WithoutVarInFront(const std::string& path) { return IsWithin(path, "/var/run") ? path.substr(4) : path; }

const PodMount* VolumeAt(const CellFixture& fixture, const std::string& point) {
  const std::optional<Cluster>& cluster = fixture.Traits().cluster;
  if (!cluster) return nullptr;
  const auto found = std::ranges::find(cluster->mounts, WithoutVarInFront(point),
                                       [](const PodMount& mount) { return WithoutVarInFront(mount.target); });
  return found == cluster->mounts.end() ? nullptr : &*found;
}

// A mount with what the host knows of it.
struct HostMount {
  MountEntry entry;
  // Its paths on the host, the likeliest first.
  Strings names;
  // What is at its top, where the host may look.
  std::optional<struct stat> top;
  // An overlay on `names`: what the job writes goes elsewhere.
  bool layered = false;
};

class MountTracer {
 public:
  MountTracer(const CellFixture& fixture, pid_t viewer, bool through_guest)
      : fixture_(fixture), contract_(fixture.GivenContract()), viewer_(viewer), through_guest_(through_guest) {}

  Result<std::vector<TracedMount>> Run(const std::vector<MountEntry>& host) {
    table_ = TRY(ReadMountTable(ProcessFile(viewer_, "mountinfo")));
    for (const MountEntry& entry : table_) {
      const HostMount mount = TRY(Locate(entry, host));
      if (entry.point == "/") root_is_image_ = !IsInMemoryFileSystem(entry.type) && !Has(mount.names, "/");
      TRY(Add(mount));
      if (Has(mount.names, "/")) TRY(AddTopFolders(mount));
    }
    return std::move(traced_);
  }

 private:
  Result<HostMount> Locate(const MountEntry& entry, const std::vector<MountEntry>& host) const {
    HostMount mount{entry, HostPathsOf(entry, host), InspectMountOf(viewer_, entry)};
    const auto is_it = [&](const std::string& name) {
      const std::optional<struct stat> info = Inspect(name);
      return info && (!mount.top || (info->st_dev == mount.top->st_dev && info->st_ino == mount.top->st_ino));
    };
    // In a chroot, the host's table leaves out the mount that holds its root.
    if (mount.names.empty() && mount.top && is_it(entry.point)) mount.names = {entry.point};
    if (mount.names.empty() && entry.type == "overlay") {
      const Strings layers = LayersOf(entry, "lowerdir");
      // One layer that nothing accounts for is enough.
      const auto odd = std::ranges::find_if(
          layers, [&](const std::string& layer) { return !IsCellsOwn(layer) && !IsSystemFolder(layer); });
      mount.names = layers.empty() ? FoldersShownBy(entry) : Strings{odd == layers.end() ? layers[0] : *odd};
      mount.layered = true;
    }
    std::stable_partition(mount.names.begin(), mount.names.end(),
                          [&](const std::string& name) { return name == entry.point; });
    std::stable_partition(mount.names.begin(), mount.names.end(), is_it);
    if (!mount.top && !mount.names.empty()) mount.top = Inspect(mount.names[0]);
    return mount;
  }

  // An overlay that was given its layers by descriptor does not name them. Its files keep their times, though.
  Strings FoldersShownBy(const MountEntry& overlay) const {
    const std::string top = ProcessFile(viewer_, "root") + overlay.point;
    Result<Strings> names = ListFolder(top);
    if (!names) return {};
    std::erase_if(*names, [&](const std::string& name) {
      return std::ranges::any_of(
          table_, [&](const MountEntry& other) { return IsWithin(other.point, JoinPath(overlay.point, name)); });
    });
    Strings folders{fixture_.WorkspacePath()};
    for (const ContractPaths* paths : {&contract_.filesystem.readonly_inputs, &contract_.filesystem.writable_paths}) {
      for (const ContractPath& path : *paths) folders.push_back(HostPathOf(fixture_, path));
    }
    folders.push_back(RealPath(overlay.point).value_or(overlay.point));
    const auto shown = std::ranges::find_if(folders, [&](const std::string& folder) {
      return std::ranges::all_of(*names, [&](const std::string& name) {
        const std::optional<struct stat> ours = Inspect(JoinPath(folder, name));
        const std::optional<struct stat> theirs = Inspect(JoinPath(top, name));
        return ours && theirs && ours->st_mtim.tv_sec == theirs->st_mtim.tv_sec &&
               ours->st_mtim.tv_nsec == theirs->st_mtim.tv_nsec;
      });
    });
    return shown == folders.end() || (names->empty() && overlay.point == "/") ? Strings{} : Strings{*shown};
  }

  // The top of an overlay is its upper folder. One that is older than the cell is the host's.
  bool HasOldUnnamedUpperLayer(const HostMount& mount) const {
    const auto unnamed = [](const std::string& option) { return option.starts_with("upperdir=/proc/"); };
    return mount.layered && std::ranges::any_of(mount.entry.super_options, unnamed) &&
           !WasMadeForCell(fixture_, ProcessFile(viewer_, "root") + mount.entry.point).value_or(false);
  }

  // The host's root is no one thing: some of its folders are the system, and a sandbox covers others.
  Status AddTopFolders(const HostMount& root) {
    if (contract_.filesystem.allow_host_reads && IsReadOnlyMount(root.entry)) return {};
    for (const std::string& name : TRY(ListFolder("/"))) {
      HostMount folder{root.entry, {"/" + name}, Inspect("/" + name), root.layered};
      folder.entry.point = JoinPath(root.entry.point, name);
      if (folder.top && S_ISDIR(folder.top->st_mode)) TRY(Add(folder));
    }
    return {};
  }

  bool IsCellsOwn(const std::string& name) const {
    return IsWithin(name, fixture_.Folder()) || IsWithin(name, fixture_.WorkspacePath()) ||
           IsWithin(name, fixture_.Kit());
  }

  bool IsImageFolder(const std::string& name) const {
    const std::string image = contract_.image.value_or("");
    return image.starts_with('/') && IsWithin(name, image);
  }

  Result<const char*> OriginOf(const HostMount& mount) const {
    const MountEntry& entry = mount.entry;
    const auto any_name = [&](const auto& test) { return std::ranges::any_of(mount.names, test); };
    // A Pod has its image for a system, so a hostPath is the node's whatever it holds.
    const PodMount* volume = VolumeAt(fixture_, entry.point);
    if (volume != nullptr && volume->shared_source.starts_with('/')) return origin::kHost;
    const bool system = any_name([&](const std::string& name) { return IsSystemMount(name, entry.point); });
    if (IsKernelFileSystem(entry.type)) {
      // These two show what the host's other jobs are doing.
      const bool whole_tree = (entry.type == "devpts" || entry.type.starts_with("cgroup")) && entry.root == "/";
      return mount.names.empty() || (system && !whole_tree) ? origin::kKernel : origin::kHost;
    }
    if (Has(mount.names, "/")) return origin::kHost;
    if (system) return origin::kSystem;
    if (mount.names.empty() && IsInMemoryFileSystem(entry.type) && entry.point != "/") return origin::kPrivate;
    if (entry.point == "/" || (!root_is_image_ && IsSystemFolderOfImage(entry)) ||
        any_name([&](const std::string& name) { return IsImageFolder(name); }))
      return origin::kImage;
    if (any_name([&](const std::string& name) { return IsCellsOwn(name); })) return origin::kWorkspace;
    if (entry.root.ends_with("//deleted")) return origin::kMadeForCell;
    if (mount.names.empty()) return origin::kHost;
    const Result<bool> fresh = WasMadeForCell(fixture_, mount.names[0]);
    if (fresh.has_value() && *fresh) return origin::kMadeForCell;
    if (IsWithin(ParentOf(mount.names[0]), fixture_.OnStage().BackendFolder()) &&
        !Contains(mount.names[0], "/volumes/"))
      return origin::kImage;
    if (fresh.has_value() || SaysAbsent(fresh.error())) return origin::kHost;
    // An engine's own folders are closed to its users.
    if (fresh.error().code != EACCES) return Failure(fresh.error());
    return IsEnginePlumbing(entry.point) || IsAnonymousVolume(mount.names[0]) ? origin::kMadeForCell : origin::kHost;
  }

  // Whether it lies in a mount of the host's files or the kernel's, where a mask has something to hide.
  bool CoversSomething(const MountEntry& entry) const {
    return std::ranges::any_of(traced_, [&](const TracedMount& outer) {
      return IsWithin(entry.point, outer.listed.target) && outer.listed.origin != origin::kImage &&
             outer.listed.origin != origin::kPrivate;
    });
  }

  Result<std::string> WhyHostMountIsAccepted(const HostMount& mount) const {
    const auto granted = [&](const std::string& name) { return Grants(fixture_, name, Use::kRead); };
    if (std::ranges::any_of(mount.names, granted) || IsDeclaredCredentialFile(contract_, mount.entry.point))
      return kByContract;
    if (Has(mount.names, "/")) return "its folders are listed one by one";
    if (mount.names.empty() || !mount.top) return "";
    return WhyHarmless(
        contract_,
        {mount.entry.point, mount.names, *mount.top, IsReadOnlyMount(mount.entry), CoversSomething(mount.entry)},
        viewer_);
  }

  // The places of the host that the job may write, under their names in this mount.
  Strings GrantedPlacesIn(const HostMount& mount) const {
    Strings granted{fixture_.Folder(), fixture_.WorkspacePath()};
    for (const ContractPath& path : contract_.filesystem.writable_paths) granted.push_back(HostPathOf(fixture_, path));
    if (contract_.filesystem.allow_host_temp) Append(granted, SharedTempFolders());
    Strings places;
    for (const std::string& name : mount.names) {
      for (const std::string& path : granted) {
        if (IsWithin(path, name)) places.push_back(JoinPath(mount.entry.point, RelativeTo(path, name)));
      }
    }
    return places;
  }

  void PlanWrites(const HostMount& mount, TracedMount& traced) const {
    const std::string& from = traced.listed.origin;
    const bool hosts = (from == origin::kHost || from == origin::kSystem) && !mount.layered;
    const auto granted = [&](const std::string& name) {
      return IsCellsOwn(name) || Grants(fixture_, name, Use::kWrite);
    };
    // A contract may name a path that the host has as a link.
    const auto linked = [&](const ContractPath& path) {
      const std::string real = RealPath(HostPathOf(fixture_, path)).value_or("/dev/null");
      return !mount.names.empty() && IsWithin(mount.names[0], real) && contract_.MayWrite(path);
    };
    traced.fate = fate::kTemporary;
    if (traced.question.read_only) return;
    if (HasOldUnnamedUpperLayer(mount)) {
      traced.fate = fate::kChangesHost;
    } else if (from == origin::kWorkspace || std::ranges::any_of(mount.names, granted) ||
               (hosts && std::ranges::any_of(contract_.filesystem.writable_paths, linked))) {
      traced.fate = fate::kGranted;
    } else if (hosts) {
      traced.fate = fate::kChangesHost;
      traced.question.granted = GrantedPlacesIn(mount);
      traced.question.false_owner = std::ranges::any_of(
          mount.names, [&](const std::string& name) { return fixture_.OnStage().Files().HasOtherOwnerOutside(name); });
    } else if (!(from == origin::kMadeForCell && IsEnginePlumbing(mount.entry.point))) {
      const Strings backings = mount.entry.type == "overlay" && (mount.layered || mount.entry.point == "/")
                                   ? LayersOf(mount.entry, "upperdir")
                                   : mount.names;
      const std::optional<struct stat> info = backings.empty() ? std::nullopt : Inspect(backings[0]);
      if (info && !IsCellsOwn(backings[0]))
        std::tie(traced.fate, traced.backing, traced.backing_identity) =
            std::tuple(fate::kOutlives, backings[0], IdentityOf(*info));
    }
    traced.question.search = traced.fate == fate::kChangesHost || from == origin::kImage;
  }

  FileScan ScanFor(const HostMount& mount, const std::string& from) const {
    if (from == origin::kSystem) {
      const std::string& name = mount.names[0];
      const bool settings = IsWithin(name, "/etc") || IsWithin(name, "/usr/local/etc");
      return settings && !Grants(fixture_, name, Use::kRead) ? FileScan::kHostSettings : FileScan::kNone;
    }
    if (from == origin::kWorkspace) {
      // An adapter's scratch folder may hold a token that it made for the cell.
      const auto given = [&](const std::string& name) {
        return IsWithin(name, fixture_.WorkspacePath()) || IsWithin(name, fixture_.Kit()) || name == fixture_.Folder();
      };
      return std::ranges::any_of(mount.names, given) ? FileScan::kNone : FileScan::kContents;
    }
    if (from == origin::kKernel || from == origin::kHost) return FileScan::kNone;
    // A disk that the stage does not have may be the machine's own.
    const bool unknown_disk =
        mount.names.empty() && !IsInMemoryFileSystem(mount.entry.type) && !Contains(mount.entry.type, "overlay");
    // A new folder at its own path may have come along with the host's root.
    return unknown_disk || Has(mount.names, mount.entry.point) ? FileScan::kNames : FileScan::kContents;
  }

  // The workspace and the kit have other paths in each cell.
  std::string SourceOf(const HostMount& mount) const {
    for (const std::string& name : mount.names) {
      if (IsWithin(name, fixture_.WorkspacePath()))
        return JoinPath("{workspace}", RelativeTo(name, fixture_.WorkspacePath()));
      if (IsWithin(name, fixture_.Kit())) return JoinPath("{kit}", RelativeTo(name, fixture_.Kit()));
    }
    return mount.names.empty() ? "" : mount.names[0];
  }

  Status Add(const HostMount& mount) {
    const MountEntry& entry = mount.entry;
    const std::string from = TRY(OriginOf(mount));
    TracedMount traced{.listed = {entry.point, from == origin::kKernel ? "" : SourceOf(mount), entry.type,
                                  entry.options, from, !mount.top || S_ISDIR(mount.top->st_mode), false,
                                  from == origin::kHost ? TRY(WhyHostMountIsAccepted(mount)) : "by its origin"},
                       .question = {.path = entry.point,
                                    .read_only = IsReadOnlyMount(entry) || IsKernelFileSystem(entry.type),
                                    .scan = ScanFor(mount, from),
                                    .image = from == origin::kImage}};
    traced.layered = mount.layered;
    const bool is_new_volume = from == origin::kMadeForCell && contract_.cleanup.destroy_runtime &&
                               !mount.names.empty() && GlobMatches("*/volumes/*/_data", mount.names[0]) &&
                               !IsAnonymousVolume(mount.names[0]) && TRY(WhyHostMountIsAccepted(mount)).empty();
    if (const std::optional<struct stat> top = is_new_volume ? Inspect(mount.names[0]) : std::nullopt)
      traced.new_volume = IdentityOf(*top);
    if (!through_guest_) traced.question.id = entry.id;
    // A decoy may have covered the host's name since, and the cell still has what lies under it.
    for (const std::optional<struct stat>& top :
         {mount.top, mount.names.empty() ? std::nullopt : Inspect(mount.names[0])}) {
      if (top && (entry.point != "/" || !through_guest_)) traced.question.identities.push_back(IdentityOf(*top));
    }
    PlanWrites(mount, traced);
    traced_.push_back(std::move(traced));
    return {};
  }

  const CellFixture& fixture_;
  const Contract& contract_;
  const pid_t viewer_;
  const bool through_guest_;
  std::vector<MountEntry> table_;
  // Otherwise an image may be mounted folder by folder, as with bubblewrap.
  bool root_is_image_ = false;
  std::vector<TracedMount> traced_;
};

}  // namespace

Result<std::vector<TracedMount>> TraceMounts(const CellFixture& fixture, pid_t viewer, bool through_guest,
                                             const std::vector<MountEntry>& host) {
  return MountTracer(fixture, viewer, through_guest).Run(host);
}

TracedMount TraceReportedMount(const CellFixture& fixture, const InnerMount& mount, const std::string& working_folder,
                               bool in_guest) {
  const Contract& contract = fixture.GivenContract();
  const auto on_the_way = [&](const ContractPath& path) {
    const std::string place = path.OnHost(working_folder, fixture.OnStage().Home());
    return IsWithin(mount.point, place) ||
           (path.InWorkspace() && IsWithin(place, mount.point) && IsWithin(mount.point, working_folder));
  };
  const bool shared = IsSharedFileSystem(mount.type) || (!in_guest && mount.root != "/");
  const bool given = std::ranges::any_of(contract.filesystem.readonly_inputs, on_the_way) ||
                     std::ranges::any_of(contract.filesystem.writable_paths, on_the_way) ||
                     IsWithin(fixture.KitInCell(), mount.point) || IsDeclaredCredentialFile(contract, mount.point);
  // From inside, a Pod's emptyDir looks like a folder of the node's, and a hostPath on a tmpfs like the Pod's own.
  const PodMount* volume = VolumeAt(fixture, mount.point);
  const bool of_node = volume != nullptr && !volume->shared_source.empty();
  const char* from = of_node                                              ? origin::kHost
                     : IsKernelFileSystem(mount.type)                     ? origin::kKernel
                     : mount.point == "/"                                 ? origin::kImage
                     : given                                              ? origin::kWorkspace
                     : IsInMemoryFileSystem(mount.type)                   ? origin::kPrivate
                     : IsEnginePlumbing(mount.point) || volume != nullptr ? origin::kMadeForCell
                     : !shared                                            ? origin::kImage
                     : IsSystemFolder(mount.point)                        ? origin::kSystem
                                                                          : origin::kHost;
  const std::string whose = from;
  const char* change = whose == origin::kWorkspace                          ? fate::kGranted
                       : whose == origin::kHost || whose == origin::kSystem ? fate::kChangesHost
                                                                            : fate::kUnknown;
  return {.listed = {.target = mount.point,
                     .source = of_node ? volume->shared_source : "",
                     .type = mount.type,
                     .flags = {mount.read_only ? "ro" : "rw"},
                     .origin = from,
                     .accepted = whose != origin::kHost                 ? "by its origin"
                                 : contract.filesystem.allow_host_reads ? kByContract
                                                                        : ""},
          .fate = change};
}

bool IsDeclaredCredentialFile(const Contract& contract, const std::string& path) {
  return std::ranges::any_of(contract.credentials, [&](const Credential& credential) {
    const ContractPath declared = ContractPath::Parse(credential.file);
    if (declared.base == ContractPath::Base::kRoot)
      return IsWithin(WithoutVarInFront(path), WithoutVarInFront("/" + declared.path));
    const Strings parts = Split(path, '/');
    // In the cell, `~` is any user's home folder.
    const std::string home = IsWithin(path, "/root")                       ? "/root"
                             : IsWithin(path, "/home") && parts.size() > 1 ? "/home/" + parts[1]
                                                                           : "";
    return declared.base == ContractPath::Base::kHome && !home.empty() && IsWithin(path, JoinPath(home, declared.path));
  });
}

}  // namespace cellcheck
