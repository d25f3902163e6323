#include "sandbox/cell/mount_calls.h"

#include <fcntl.h>
#include <sys/mount.h>

namespace cellcheck {
namespace {

Status ConfigureFileSystem(int context, const FileSystemOptions& options, fsconfig_command command) {
  for (const auto& [key, value] : options) {
    if (fsconfig(context, FSCONFIG_SET_STRING, key.c_str(), value.c_str(), 0) != 0) return FailErrno("setting", key);
  }
  if (fsconfig(context, command, nullptr, nullptr, 0) != 0) return FailErrno("setting up a file system");
  return {};
}

}  // namespace

Result<NewFileSystem> MakeFileSystem(const char* type, const FileSystemOptions& options, unsigned attributes) {
  Fd context = TRY(Own(fsopen(type, FSOPEN_CLOEXEC), "making a new", type));
  TRY(ConfigureFileSystem(context.Get(), options, FSCONFIG_CMD_CREATE));
  Fd mount = TRY(Own(fsmount(context.Get(), FSMOUNT_CLOEXEC, attributes), "mounting a new", type));
  return NewFileSystem{std::move(context), std::move(mount)};
}

Status Reconfigure(const NewFileSystem& system, const FileSystemOptions& options) {
  return ConfigureFileSystem(system.context.Get(), options, FSCONFIG_CMD_RECONFIGURE);
}

Result<Fd> CloneMounts(int folder, const std::string& path, bool follow) {
  const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | (follow ? 0 : AT_SYMLINK_NOFOLLOW);
  return Own(open_tree(folder, path.c_str(), flags), "binding", path);
}

Status RestrictMounts(int mount, unsigned attributes) {
  mount_attr change{.attr_set = attributes};
  if (mount_setattr(mount, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) != 0) {
    return FailErrno("setting mount flags (the reference cell needs Linux 5.12 or later)");
  }
  return {};
}

Status AttachMounts(int mount, int folder, const std::string& name) {
  if (move_mount(mount, "", folder, name.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0) return FailErrno("mounting on", name);
  return {};
}

}  // namespace cellcheck
