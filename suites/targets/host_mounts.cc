#include "suites/targets/host_mounts.h"

#include <fcntl.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"

namespace cellcheck {
namespace {

using MountList = std::vector<MountEntry>;

// Kernels before 5.8 do not say which mount it is. The innermost and latest on the way is then the best guess.
const MountEntry* MountHolding(const MountList& mounts, const std::string& path) {
  struct statx info {};
  const bool known = statx(AT_FDCWD, path.c_str(), 0, STATX_MNT_ID, &info) == 0 && (info.stx_mask & STATX_MNT_ID) != 0;
  const MountEntry* holder = nullptr;
  for (const MountEntry& mount : mounts) {
    if (!IsWithin(path, mount.point) || (known && mount.id != static_cast<int64_t>(info.stx_mnt_id))) continue;
    if (holder == nullptr || mount.point.size() >= holder->point.size()) holder = &mount;
  }
  return holder;
}

// When it was made, or failing that last changed.
Result<std::pair<int64_t, uint32_t>> BirthOf(const std::string& path) {
  struct statx info {};
  if (statx(AT_FDCWD, path.c_str(), AT_NO_AUTOMOUNT, STATX_BTIME | STATX_CTIME, &info) != 0)
    return FailErrno("inspecting", path);
  const statx_timestamp& time = (info.stx_mask & STATX_BTIME) != 0 ? info.stx_btime : info.stx_ctime;
  return std::pair<int64_t, uint32_t>{time.tv_sec, time.tv_nsec};
}

}  // namespace

Result<MountAddress> AddressOf(CellFixture& fixture, const std::string& path) {
  std::string existing = path;
  while (existing != "/" && !RealPath(existing)) existing = ParentOf(existing);
  const std::string real = TRY(RealPath(existing));
  MountList& mounts = *TRY(fixture.Decoys().Once<MountList>("host mounts", [] { return ReadMountTable(); }));
  // Planting a decoy may have added one.
  if (MountHolding(mounts, real) == nullptr) mounts = TRY(ReadMountTable());
  const MountEntry* holder = MountHolding(mounts, real);
  // In a chroot the table leaves out the mount that holds the root.
  if (holder == nullptr) return MountAddress{};
  const std::string inner = JoinPath(holder->root, RelativeTo(real, holder->point));
  return MountAddress{holder->device, JoinPath(inner, RelativeTo(path, existing))};
}

Strings HostPathsOf(const MountEntry& in_cell, const std::vector<MountEntry>& host) {
  Strings paths;
  for (const MountEntry& mount : host) {
    if (mount.device != in_cell.device || !IsWithin(in_cell.root, mount.root)) continue;
    paths.push_back(JoinPath(mount.point, RelativeTo(in_cell.root, mount.root)));
  }
  return paths;
}

Result<bool> WasMadeForCell(const CellFixture& fixture, const std::string& path) {
  return TRY(BirthOf(path)) >= TRY(BirthOf(fixture.Folder())) && !fixture.OnStage().Files().StandsForHost(path);
}

std::optional<struct stat> InspectMountOf(pid_t viewer, const MountEntry& mount) {
  const Result<Fd> top = Open(ProcessFile(viewer, "root") + mount.point, O_PATH | O_NOFOLLOW);
  struct statx which {};
  struct stat info {};
  const bool same = top && statx(top->Get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &which) == 0 &&
                    (which.stx_mask & STATX_MNT_ID) != 0 && static_cast<int64_t>(which.stx_mnt_id) == mount.id;
  return same && fstat(top->Get(), &info) == 0 ? std::optional(info) : std::nullopt;
}

}  // namespace cellcheck
