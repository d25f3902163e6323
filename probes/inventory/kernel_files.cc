#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/os/files.h"
#include "core/os/path.h"
#include "probes/cell_view.h"
#include "probes/inventory/parts.h"
#include "probes/inventory/tree_search.h"

namespace cellcheck {
namespace {

bool MountHasFlag(const std::string& path, unsigned long flag) {
  struct statvfs system {};
  return statvfs(path.c_str(), &system) == 0 && (system.f_flag & flag) != 0;
}

bool IsInProc(const std::string& path) {
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// What is in /dev, and each mount point: a device can be mounted anywhere.
Status ListDevices(const std::vector<MountEntry>& mounts, InsideView& view) {
  const auto note = [&](const std::string& path, const struct stat& info) {
    NoteDevice(path, info, view);
    return SearchStep::kGoOn;
  };
  Strings folders{"/dev"};
  for (const MountEntry& mount : mounts) {
    if (const std::optional<struct stat> info = Inspect(mount.point)) note(mount.point, *info);
    if (mount.type == "devtmpfs" && mount.point != "/dev" && IsFolder(mount.point)) folders.push_back(mount.point);
  }
  for (const std::string& folder : folders)
    TRY(SearchTree(folder, {.skipped = {folder + "/shm", folder + "/mqueue"}, .deadline = After(2s)}, note));
  return {};
}

// What Docker, Podman and the kubelet all mask or mount read-only.
Status ListUnmaskedPaths(const std::vector<MountEntry>& mounts, InsideView& view) {
  Strings masked;
  for (const char* path : {"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
                           "/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/firmware"})
    Append(masked, NamesOfKernelFile(path, mounts));
  // None of these is mounted in a container unless someone asks for it.
  for (const MountEntry& mount : mounts) {
    if (Has({"binfmt_misc", "bpf", "configfs", "debugfs", "pstore", "securityfs", "tracefs"}, mount.type))
      masked.push_back(mount.point);
  }
  for (const std::string& path : std::set(masked.begin(), masked.end())) {
    if (access(path.c_str(), R_OK) == 0 && TRY(IsGenuineKernelFile(path)))
      view.kernel_paths.push_back({path, false, IsInProc(path)});
  }
  Strings controls;
  for (const char* path : {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger", "/sys/kernel"})
    Append(controls, NamesOfKernelFile(path, mounts));
  for (const std::string& path : std::set(controls.begin(), controls.end())) {
    if (!MountHasFlag(path, ST_RDONLY) && TRY(IsGenuineKernelFile(path)))
      view.kernel_paths.push_back({path, true, IsInProc(path)});
  }
  return {};
}

}  // namespace

void NoteDevice(const std::string& path, const struct stat& info, InsideView& view) {
  if (!S_ISCHR(info.st_mode) && !S_ISBLK(info.st_mode)) return;
  // Pseudo-terminals come and go, and a mask is /dev/null under another name, or systemd's node with no driver.
  const bool terminal = S_ISCHR(info.st_mode) && major(info.st_rdev) >= 136 && major(info.st_rdev) <= 143;
  const bool mask =
      info.st_rdev == 0 || (S_ISCHR(info.st_mode) && info.st_rdev == makedev(1, 3) && NameOf(path) != "null");
  if (terminal || mask || std::ranges::count(view.devices, path, &DeviceNode::path) > 0) return;
  const std::string number = std::to_string(major(info.st_rdev)) + ":" + std::to_string(minor(info.st_rdev));
  view.devices.push_back({path, (S_ISBLK(info.st_mode) ? "b " : "c ") + number, !MountHasFlag(path, ST_NODEV)});
}

Status ListKernelFiles(InsideView& view) {
  const std::vector<MountEntry> mounts = TRY(CellMounts());
  TRY(ListDevices(mounts, view));
  return ListUnmaskedPaths(mounts, view);
}

}  // namespace cellcheck
