// What the probe knows of its cell's mounts and processes. What cannot be read is an error, never an empty list.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "core/os/mount_table.h"
#include "core/os/result.h"
#include "core/os/text.h"
#include "core/wire/operations/files.h"

namespace cellcheck {

// As the harness saw them from outside, which needs no /proc in the cell; or else from the cell's own /proc.
const Result<std::vector<MountEntry>>& CellMounts();

// The names in a folder. One that the cell lacks or may not list has none.
Result<Strings> ListIfAllowed(const std::string& folder);

// A file of /proc or /sys under each mount of its file system, as in a second /proc.
Strings NamesOfKernelFile(const std::string& path, const std::vector<MountEntry>& mounts);
// Something masked is a device node or an empty folder.
Result<bool> IsGenuineKernelFile(const std::string& path);

// A guest kernel numbers files in its own way, but passes their times on.
bool IsHostsFile(const struct stat& info, const FileIdentity& file);

// An emulator may pass on the kernel's flag for the field, and leave the field zero.
inline bool HasMountId(const struct statx& info) { return (info.stx_mask & STATX_MNT_ID) != 0 && info.stx_mnt_id != 0; }

// The numbers in /proc, newest first.
Result<Strings> VisibleProcesses();

}  // namespace cellcheck
