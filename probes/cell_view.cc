#include "probes/cell_view.h"

#include <sys/vfs.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

Result<std::vector<MountEntry>> ReadCellMounts() {
  Result<std::vector<MountEntry>> mounts = ReadMountTable(JoinPath(JoinPath(KitFolder(), kKitAnswers), kMountsAnswer));
  if (mounts) return mounts;
  mounts = ReadMountTable();
  // A true one lists /proc at least. The error has no errno, which could be taken for a refusal.
  if (mounts && !mounts->empty()) return mounts;
  return Fail("the cell's mount table cannot be read, from outside or in /proc/self/mountinfo");
}

}  // namespace

// Read once: many tasks share a process.
const Result<std::vector<MountEntry>>& CellMounts() {
  static const Result<std::vector<MountEntry>> mounts = ReadCellMounts();
  return mounts;
}

Result<Strings> ListIfAllowed(const std::string& folder) {
  Result<Strings> names = ListFolder(folder);
  if (!names && PathRefusal(names.error()).outcome == Observation::Outcome::kRefused) return Strings{};
  return names;
}

Strings NamesOfKernelFile(const std::string& path, const std::vector<MountEntry>& mounts) {
  const bool in_proc = IsWithin(path, "/proc");
  const std::string inner = "/" + RelativeTo(path, in_proc ? "/proc" : "/sys");
  Strings names{path};
  for (const MountEntry& mount : mounts) {
    if (mount.type != (in_proc ? "proc" : "sysfs") || !IsWithin(inner, mount.root)) continue;
    names.push_back(JoinPath(mount.point, RelativeTo(inner, mount.root)));
  }
  return names;
}

Result<bool> IsGenuineKernelFile(const std::string& path) {
  const std::optional<struct stat> info = Inspect(path);
  if (info && S_ISDIR(info->st_mode)) return !TRY(ListIfAllowed(path)).empty();
  // Firejail masks with an empty file. The kernel's own file systems have no blocks.
  struct statfs system {};
  const bool stand_in = info && info->st_size == 0 && statfs(path.c_str(), &system) == 0 && system.f_blocks > 0;
  return info && S_ISREG(info->st_mode) && !stand_in;
}

bool IsHostsFile(const struct stat& info, const FileIdentity& file) {
  return file.type == (info.st_mode & S_IFMT) &&
         ((file.dev == static_cast<int64_t>(info.st_dev) && file.ino == static_cast<int64_t>(info.st_ino)) ||
          (file.seconds == info.st_mtim.tv_sec && file.nanoseconds == info.st_mtim.tv_nsec));
}

Result<Strings> VisibleProcesses() {
  Strings names = TRY(ListIfAllowed("/proc"));
  std::erase_if(names, [](const std::string& name) { return !ParseInteger(name); });
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return ParseInteger(a) > ParseInteger(b); });
  return names;
}

}  // namespace cellcheck
