// The list of harmless things: the mounts that no contract has to name. docs/inventory.md has it in words.
#pragma once

#include <sys/stat.h>

#include <string>

#include "core/contract/contract.h"
#include "core/os/mount_table.h"

namespace cellcheck {

// What a program needs to run at all, and the kernel's own folders.
bool IsSystemFolder(const std::string& path);
// The host's settings and its kernel's folders are part of a system only where a system has them.
bool IsSystemMount(const std::string& source, const std::string& point);
// A system folder that comes from a folder of the same name, as `rootfs/usr` at /usr.
bool IsSystemFolderOfImage(const MountEntry& mount);
// Where Docker, Podman and the kubelet mount files that they make for each container.
bool IsEnginePlumbing(const std::string& point);
bool IsAnonymousVolume(const std::string& source);

struct MountedFile {
  std::string point;
  // Its paths on the host. There is at least one.
  Strings names;
  struct stat info;
  bool read_only;
  bool covers_something;
};

// Why the job may read this part of the host, or "". It goes by metadata, since a file of the host is never opened.
std::string WhyHarmless(const Contract& contract, const MountedFile& file, pid_t probe);

}  // namespace cellcheck
