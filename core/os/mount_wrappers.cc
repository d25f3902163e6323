// glibc has these wrappers only from 2.36 on. With its own, the program also starts on 2.34.
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsopen(const char* type, unsigned flags) noexcept { return static_cast<int>(syscall(SYS_fsopen, type, flags)); }

int fsconfig(int context, unsigned command, const char* key, const void* value, int more) noexcept {
  return static_cast<int>(syscall(SYS_fsconfig, context, command, key, value, more));
}

int fsmount(int context, unsigned flags, unsigned attributes) noexcept {
  return static_cast<int>(syscall(SYS_fsmount, context, flags, attributes));
}

int open_tree(int folder, const char* path, unsigned flags) noexcept {
  return static_cast<int>(syscall(SYS_open_tree, folder, path, flags));
}

int move_mount(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  return static_cast<int>(syscall(SYS_move_mount, from_folder, from, to_folder, to, flags));
}

int mount_setattr(int folder, const char* path, unsigned flags, struct mount_attr* change, size_t size) noexcept {
  return static_cast<int>(syscall(SYS_mount_setattr, folder, path, flags, change, size));
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
