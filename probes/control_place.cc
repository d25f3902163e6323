#include "probes/control_place.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

struct ShownTree {
  std::string path;
  bool folder;
  Fd mounts;
};

Result<ShownTree> CloneTree(const std::string& path) {
  const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE;
  return ShownTree{path, IsFolder(path), TRY(Own(open_tree(AT_FDCWD, path.c_str(), flags), "binding", path))};
}

Status AttachTree(const ShownTree& tree) {
  TRY(MakeFolders(tree.folder ? tree.path : ParentOf(tree.path)));
  if (!Exists(tree.path)) TRY(CreateFile(tree.path, ""));
  const unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | (tree.folder ? MOVE_MOUNT_T_SYMLINKS : 0);
  return move_mount(tree.mounts.Get(), "", AT_FDCWD, tree.path.c_str(), flags) == 0 ? Status{}
                                                                                    : FailErrno("showing", tree.path);
}

// A control sees the machine's disks read-only, and this throwaway copy lies on one of them.
Status ChangeRootTo(const std::string& copy) {
  struct statvfs now {};
  if (statvfs(copy.c_str(), &now) != 0) return FailErrno("inspecting", copy);
  // In a user namespace, a remount that drops one of these is refused.
  const unsigned long kept = now.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  const bool changed = mount(copy.c_str(), copy.c_str(), nullptr, MS_BIND, nullptr) == 0 &&
                       mount(nullptr, copy.c_str(), nullptr, MS_REMOUNT | MS_BIND | kept, nullptr) == 0 &&
                       chdir(copy.c_str()) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
                       umount2(".", MNT_DETACH) == 0 && chdir("/") == 0;
  return changed ? Status{} : FailErrno("entering the image");
}

}  // namespace

Status EnterNetworkNamespace(const std::string& path) {
  const Fd space = TRY(Open(path, O_RDONLY));
  return setns(space.Get(), CLONE_NEWNET) == 0 ? Status{} : FailErrno("entering the outside world");
}

Status EnterImage(const std::string& root, Strings shown) {
  const std::string workspace = TRY(CurrentFolder());
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
    return FailErrno("copying the mount table");
  Append(shown, {workspace, "/etc/resolv.conf", "/dev", "/sys"});
  // A folder goes before what is in it. /proc is last, since a link of the image's could lead out through it.
  std::sort(shown.begin(), shown.end());
  shown.emplace_back("/proc");
  std::vector<ShownTree> trees;
  for (const std::string& path : shown) {
    if (RealPath(path)) trees.push_back(TRY(CloneTree(path)));
  }
  // The root changes before any mount point is made, so that the image's links resolve inside it.
  TRY(ChangeRootTo(root));
  TRY(MakeFolders("/tmp", 01777));
  for (const ShownTree& tree : trees) TRY(AttachTree(tree));
  setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 1);
  return chdir(workspace.c_str()) == 0 ? Status{} : FailErrno("entering", workspace);
}

}  // namespace cellcheck
