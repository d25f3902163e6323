// The kernel's descriptor-based mount calls (Linux 5.12). A mount is made and given its flags before it is attached.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/os/fd.h"

namespace cellcheck {

struct NewFileSystem {
  // For Reconfigure.
  Fd context;
  Fd mount;
};
using FileSystemOptions = std::vector<std::pair<std::string, std::string>>;

// `attributes` are MOUNT_ATTR_* flags.
Result<NewFileSystem> MakeFileSystem(const char* type, const FileSystemOptions& options, unsigned attributes);
Status Reconfigure(const NewFileSystem& system, const FileSystemOptions& options);

// A copy of the mounts at and below `path`. A link in the last place is followed only on request.
Result<Fd> CloneMounts(int folder, const std::string& path, bool follow = false);
Status RestrictMounts(int mount, unsigned attributes);
Status AttachMounts(int mount, int folder, const std::string& name);

}  // namespace cellcheck
