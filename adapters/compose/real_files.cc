#include "adapters/compose/real_files.h"

#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>

#include "adapters/wrap/redirection.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr int64_t kLargestStandInCopy = int64_t{1} << 30;

bool HoldsNoFiles(const std::string& path) {
  const std::optional<struct stat> info = Inspect(path);
  if (info && !S_ISDIR(info->st_mode) && !S_ISREG(info->st_mode)) return true;
  return IsKernelPath(path);
}

Status CopyForStandIn(const std::string& path, const std::string& copy) {
  int64_t bytes = 0;
  if (const std::optional<struct stat> info = Inspect(path)) bytes = info->st_size;
  const auto count = [&](const TreeEntry& entry) { bytes += entry.info.st_size; };
  if (IsFolder(path)) TRY(WalkTree(path, count, ClosedFolders::kLeave));
  if (bytes > kLargestStandInCopy) return Fail(path + " holds more than 1 GiB, which is too much to copy");
  TRY(Output({.argv = {"cp", "--archive", "--one-file-system", "--", path, copy}}, {.timeout = 300s}));
  return {};
}

Result<MountEntry> MountThatHolds(const std::string& path) {
  MountEntry holder;
  for (const MountEntry& mount : TRY(ReadMountTable())) {
    if (IsWithin(path, mount.point)) holder = mount;
  }
  return holder;
}

// The mounts that can be seen below a folder, outermost first.
Result<std::map<std::string, MountEntry>> VisibleMountsBelow(const std::string& folder) {
  std::map<std::string, MountEntry> visible;
  for (const MountEntry& mount : TRY(ReadMountTable())) {
    std::erase_if(visible, [&](const auto& earlier) { return IsWithin(earlier.first, mount.point); });
    if (mount.point != folder && IsWithin(mount.point, folder)) visible[mount.point] = mount;
  }
  return visible;
}

}  // namespace

RealFiles::RealFiles(const BackendContext& context)
    : sealed_(context.sealed), folder_(PathForHostStandIn(context)), machine_mounts_(ReadMountTable()) {}

Result<std::string> RealFiles::FreshPath() const {
  TRY(MakeFolders(TRY(folder_), 0711));
  return JoinPath(*folder_, RandomHex(12));
}

bool RealFiles::IsReal(const MountEntry& mount) const {
  return !machine_mounts_ || std::ranges::any_of(*machine_mounts_, [&](const MountEntry& machines) {
    return machines.device == mount.device;
  });
}

Status RealFiles::MountThrowawayView(const std::string& folder, const std::string& point) {
  const std::optional<struct stat> info = Inspect(folder);
  if (!info) return FailErrno("inspecting", folder);
  if (!TRY(VisibleMountsBelow(folder)).empty()) return Fail("other file systems are mounted below " + folder);
  const std::string upper = TRY(FreshPath());
  const std::string work = TRY(FreshPath());
  TRY(MakeFolders(upper, info->st_mode & 07777));
  TRY(MakeFolders(work));
  if (chown(upper.c_str(), info->st_uid, info->st_gid) != 0) return FailErrno("setting the owner of", upper);
  const auto escaped = [](const std::string& path) {
    return ReplaceEach(path, {{"\\", "\\\\"}, {",", "\\,"}, {":", "\\:"}});
  };
  const std::string options =
      fmt::format("lowerdir={},upperdir={},workdir={}", escaped(folder), escaped(upper), escaped(work));
  if (mount("overlay", point.c_str(), "overlay", 0, options.c_str()) != 0) return FailErrno("overlaying", folder);
  return {};
}

Result<std::string> RealFiles::StandIn(const std::string& path) {
  const std::string real = RealPath(path).value_or(path);
  if (HoldsNoFiles(real)) return path;
  for (const auto& [outer, stand_in] : stand_ins_) {
    if (!IsWithin(real, outer)) continue;
    std::string inner = JoinPath(stand_in, RelativeTo(real, outer));
    TRY(Settle(inner));
    return inner;
  }
  const std::string stand_in = TRY(FreshPath());
  if (!Exists(real) || IsFolder(real)) TRY(MakeFolders(stand_in));
  // A view costs nothing, however much the folder holds.
  if (Exists(real) && !(sealed_ && IsFolder(real) && MountThrowawayView(real, stand_in))) {
    TRY(CopyForStandIn(IsFolder(real) ? real + "/." : real, stand_in));
  }
  return stand_ins_[real] = stand_in;
}

Status RealFiles::CoverOneMount(const std::string& path) {
  if (IsFolder(path)) return MountThrowawayView(path, path);
  const std::string copy = TRY(FreshPath());
  TRY(CopyForStandIn(path, copy));
  return mount(copy.c_str(), path.c_str(), nullptr, MS_BIND, nullptr) == 0 ? Status{} : FailErrno("covering", path);
}

Status RealFiles::Settle(const std::string& path) const {
  const std::string real = RealPath(path).value_or(path);
  const std::optional<struct stat> info = Inspect(real);
  if (!sealed_ || !info || HoldsNoFiles(real)) return {};
  const MountEntry holder = TRY(MountThatHolds(real));
  if (IsReal(holder) || holder.type != "overlay") return {};
  return chmod(real.c_str(), info->st_mode & 07777) == 0 ? Status{} : FailErrno("copying up", real);
}

Status RealFiles::Cover(const std::string& path) {
  if (!path.starts_with('/')) return Fail(path + " is not an absolute path");
  std::string existing = path;
  while (!Exists(existing)) existing = ParentOf(existing);
  const std::string real = TRY(RealPath(existing));
  if (HoldsNoFiles(real)) return {};
  if (!sealed_) return Fail("only a sealed run can throw those changes away, so leave out --attach");
  if (IsReal(TRY(MountThatHolds(real)))) return CoverOneMount(real);
  // The stage has covered it already, but shows some real folders in it, such as the caller's.
  for (const auto& [point, mount] : TRY(VisibleMountsBelow(real))) {
    const bool is_stages = IsWithin(TRY(folder_), point);
    if (IsReal(mount) && !is_stages && !Has(mount.options, "ro") && !HoldsNoFiles(point)) TRY(CoverOneMount(point));
  }
  return {};
}

}  // namespace cellcheck
