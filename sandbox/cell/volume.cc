#include "sandbox/cell/volume.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// Copies folders, regular files and links, and follows no link below the top.
class VolumeSeeder {
 public:
  VolumeSeeder(const Policy& policy, int volume) : policy_(policy), volume_(volume) {
    const Contract::Filesystem& paths = policy.supervisor.exports.paths;
    for (const ContractPaths* list : {&paths.readonly_inputs, &paths.denied_paths}) {
      for (const ContractPath& path : *list) left_out_.insert(VolumePathOf(path.base, path.path));
    }
    has_globs_ = std::any_of(paths.denied_paths.begin(), paths.denied_paths.end(), IsGlob);
  }

  Status Seed(const VolumeCopy& copy) const {
    const std::string host = ContractPath{copy.base, copy.path}.OnHost(policy_.places.workspace, policy_.places.home);
    const std::string inner = VolumePathOf(copy.base, copy.path);
    if (faccessat(volume_, inner.c_str(), F_OK, 0) != 0) {
      TRY(MakeVolumeFolders(volume_, ParentOf(inner), policy_.identity));
      const Result<std::string> source = RealPath(host);
      TRY(source ? While("copying " + host, Copy(AT_FDCWD, *source, {copy.base, copy.path}))
                 : MakePlaceholder(volume_, inner, copy.folder));
    }
    if (copy.folder || !Exists(host)) fchmodat(volume_, inner.c_str(), copy.folder ? 0755 : 0644, 0);
    return GiveTo(policy_.identity, volume_, inner);
  }

 private:
  bool IsLeftOut(const ContractPath& path) const {
    return left_out_.contains(VolumePathOf(path.base, path.path)) ||
           (has_globs_ && DeniedBy(policy_.supervisor.exports.paths, path) != nullptr);
  }

  Status Copy(int parent, const std::string& name, const ContractPath& path) const {
    const std::string inner = VolumePathOf(path.base, path.path);
    struct stat info {};
    if (fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return FailErrno("inspecting", name);
    if (S_ISDIR(info.st_mode)) {
      TRY(CopyFolder(parent, name, path));
    } else if (S_ISREG(info.st_mode)) {
      const Fd from = TRY(OpenAt(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
      const Fd to = TRY(OpenAt(volume_, inner, O_WRONLY | O_CREAT | O_EXCL, 0600));
      TRY(CopyFileBytes(from.Get(), to.Get(), info.st_size));
    } else if (S_ISLNK(info.st_mode)) {
      const std::string target = TRY(ReadLink(PathOfDescriptor(parent) + "/" + name));
      if (symlinkat(target.c_str(), volume_, inner.c_str()) != 0) return FailErrno("copying the link", name);
    } else {
      return {};
    }
    if (!S_ISLNK(info.st_mode)) fchmodat(volume_, inner.c_str(), info.st_mode & 0777, 0);
    const std::array<timespec, 2> times{info.st_atim, info.st_mtim};
    utimensat(volume_, inner.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    return GiveTo(policy_.identity, volume_, inner);
  }

  Status CopyFolder(int parent, const std::string& name, const ContractPath& path) const {
    const Fd folder = TRY(OpenAt(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    TRY(MakePlaceholder(volume_, VolumePathOf(path.base, path.path), true));
    for (const std::string& entry : TRY(ListFolder(folder.Get()))) {
      const ContractPath below{path.base, JoinPath(path.path, entry)};
      if (!IsLeftOut(below)) TRY(Copy(folder.Get(), entry, below));
    }
    return {};
  }

  const Policy& policy_;
  int volume_;
  std::set<std::string> left_out_;
  bool has_globs_ = false;
};

int64_t UsedBytesOf(const struct statvfs& system) {
  return static_cast<int64_t>((system.f_blocks - system.f_bfree) * system.f_frsize);
}

}  // namespace

Result<Volume> Volume::Create(const Policy& policy) {
  Volume volume;
  volume.system_ = TRY(MakeFileSystem("tmpfs", {{"mode", "0755"}}, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV));
  const VolumeSeeder seeder(policy, volume.Mount());
  std::vector<VolumeCopy> copies = policy.root.copies;
  std::sort(copies.begin(), copies.end(), [](const VolumeCopy& a, const VolumeCopy& b) { return a.path < b.path; });
  for (const VolumeCopy& copy : copies) TRY(seeder.Seed(copy));
  return volume;
}

std::string Volume::PathTo(const std::string& inner) const { return JoinPath(PathOfDescriptor(Mount()), inner); }

Status Volume::NoteStart(const Policy& policy) {
  for (const VolumeCopy& copy : policy.root.copies) {
    const bool discarded = copy.base == ContractPath::Base::kWorkspace && policy.places.output.empty();
    if (discarded || at_start_.contains(copy.base)) continue;
    const std::string root = PathTo(VolumePathOf(copy.base, ""));
    at_start_[copy.base] = TRY(SnapshotTree(root, ClosedFolders::kLeave));
    TRY(mapped_writes_.NoteContents(root, AtStart(copy.base)));
  }
  return {};
}

Result<TreeSnapshot> Volume::AtEnd(ContractPath::Base base) const {
  const std::string root = PathTo(VolumePathOf(base, ""));
  TreeSnapshot now = TRY(SnapshotTree(root, ClosedFolders::kLeave));
  TRY(mapped_writes_.Reveal(root, AtStart(base), now));
  return now;
}

Status Volume::Bound(int64_t bytes) {
  constexpr uint64_t kSpareFiles = 1024;
  struct statvfs system {};
  if (fstatvfs(Mount(), &system) != 0) return FailErrno("measuring the volume");
  used_when_bound_ = UsedBytesOf(system);
  // An empty file takes no space, but it does take the kernel's memory.
  const uint64_t files = system.f_files - system.f_ffree + static_cast<uint64_t>(bytes) / system.f_frsize + kSpareFiles;
  return Reconfigure(system_,
                     {{"size", std::to_string(*used_when_bound_ + bytes)}, {"nr_inodes", std::to_string(files)}});
}

void Volume::Sample(JobOutcome& outcome) const {
  struct statvfs system {};
  if (!used_when_bound_ || fstatvfs(Mount(), &system) != 0) return;
  int64_t& peak = outcome.usage["disk_peak_bytes"];
  peak = std::max(peak, UsedBytesOf(system) - *used_when_bound_);
  if ((system.f_bfree == 0 || system.f_ffree == 0) && !Has(outcome.limits, "disk")) outcome.limits.emplace_back("disk");
}

Status MakePlaceholder(int parent, const std::string& path, bool folder) {
  if ((folder ? mkdirat(parent, path.c_str(), 0755) : mknodat(parent, path.c_str(), S_IFREG | 0444, 0)) != 0) {
    return FailErrno("creating", path);
  }
  const std::array<timespec, 2> epoch{};
  if (!folder) utimensat(parent, path.c_str(), epoch.data(), 0);
  return {};
}

Status MakeVolumeFolders(int volume, const std::string& path, const Policy::Identity& owner) {
  if (path.empty() || faccessat(volume, path.c_str(), F_OK, 0) == 0) return {};
  TRY(MakeVolumeFolders(volume, ParentOf(path), owner));
  TRY(MakePlaceholder(volume, path, true));
  return GiveTo(owner, volume, path);
}

Status GiveTo(const Policy::Identity& owner, int parent, const std::string& path) {
  if (fchownat(parent, path.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) == 0) return {};
  return FailErrno("giving the cell's user", path);
}

Status CopyFileBytes(int from, int to, off_t size) {
  for (off_t offset = 0; offset < size;) {
    offset = lseek(from, offset, SEEK_DATA);
    if (offset < 0 && errno != ENXIO) return FailErrno("seeking in a file");
    if (offset < 0 || offset >= size) break;
    const off_t end = std::min(size, lseek(from, offset, SEEK_HOLE));
    if (end <= offset || lseek(to, offset, SEEK_SET) < 0) return FailErrno("seeking in a file");
    while (offset < end) {
      const ssize_t sent = sendfile(to, from, &offset, static_cast<size_t>(end - offset));
      if (sent <= 0) return sent < 0 ? FailErrno("copying a file") : Fail("a file shrank while it was copied");
    }
  }
  if (ftruncate(to, size) != 0) return FailErrno("setting a file's size");
  return {};
}

}  // namespace cellcheck
