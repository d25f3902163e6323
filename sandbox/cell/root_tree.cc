#include "sandbox/cell/root_tree.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/mount_calls.h"
#include "sandbox/cell/volume.h"

namespace cellcheck {
namespace {

struct stat InfoOf(int fd) {
  struct stat info {};
  fstat(fd, &info);
  return info;
}

Result<Fd> OpenFolderInRoot(int root, const std::string& path) {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  long fd = -1;
  // The kernel asks for another try when anything on the machine is renamed or mounted meanwhile.
  for (int tries = 0; tries < 1000 && (tries == 0 || (fd < 0 && errno == EAGAIN)); ++tries) {
    fd = syscall(SYS_openat2, root, path.c_str(), &how, sizeof how);
  }
  return Own(fd, "opening", path);
}

Status ShowEntryInFrame(int from, const std::string& name, int frame_for_writing, int frame) {
  const std::string path = PathOfDescriptor(from) + "/" + name;
  const std::optional<struct stat> info = Inspect(path);
  if (!info) return {};
  if (S_ISLNK(info->st_mode)) {
    if (symlinkat(TRY(ReadLink(path)).c_str(), frame_for_writing, name.c_str()) != 0) return FailErrno("linking", name);
    return {};
  }
  const Result<Fd> mount = CloneMounts(from, name);
  if (!mount) return mount.error().code == ENOENT ? Status{} : Failure(mount.error());
  TRY(MakePlaceholder(frame_for_writing, name, S_ISDIR(info->st_mode)));
  const Status attached = AttachMounts(mount->Get(), frame, name);
  return attached || attached.error().code == ENOENT ? Status{} : attached;
}

}  // namespace

Result<RootTree> RootTree::Begin(int volume, const Policy& policy) {
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return FailErrno("making mounts private");
  TRY(AttachMounts(volume, AT_FDCWD, "/"));
  RootTree tree;
  tree.volume_ = volume;
  tree.volume_device_ = InfoOf(volume).st_dev;
  tree.owner_ = policy.identity;
  tree.writable_frames_ = policy.root.writable;
  if (mkdirat(volume, "blank-folder", 0) != 0 || mknodat(volume, "blank-file", S_IFREG, 0) != 0) {
    return FailErrno("preparing the volume");
  }
  TRY(MakePlaceholder(volume, "root", true));
  tree.root_ = TRY(tree.CloneNewFrame());
  TRY(AttachMounts(tree.root_.Get(), volume, "root"));
  return tree;
}

Result<RootPlace> RootTree::Find(const std::string& path) const {
  RootPlace place{.folder_path = path, .last = true};
  for (;; place.last = false) {
    place.name = NameOf(place.folder_path);
    place.folder_path = ParentOf(place.folder_path);
    Result<Fd> folder = OpenFolderInRoot(root_.Get(), place.folder_path);
    if (!folder && place.folder_path.size() > 1 && folder.error().code != EAGAIN) continue;
    place.folder = TRY(std::move(folder));
    break;
  }
  if (struct stat entry{}; fstatat(place.folder.Get(), place.name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) == 0) {
    place.entry = entry;
  }
  const struct stat info = InfoOf(place.folder.Get());
  struct statvfs system {};
  if (fstatvfs(place.folder.Get(), &system) != 0) return FailErrno("inspecting", place.folder_path);
  if (info.st_dev == volume_device_ && frames_.contains(info.st_ino)) {
    place.holder = RootPlace::Holder::kFrame;
  } else if ((system.f_flag & ST_RDONLY) == 0) {
    place.holder = info.st_dev == volume_device_ ? RootPlace::Holder::kScratch : RootPlace::Holder::kWritableHost;
  }
  return place;
}

Result<RootPlace> RootTree::MakeParents(const std::string& path) {
  while (true) {
    RootPlace place = TRY(Find(path));
    if (place.last && place.entry) return place;
    if (place.holder == RootPlace::Holder::kWritableHost) {
      return Fail("it does not exist, and a placeholder for it would be left on the host; create it first", ENOENT);
    }
    if (place.holder == RootPlace::Holder::kReadOnly) {
      TRY(Reframe(place));
    } else if (place.last) {
      return place;
    } else {
      TRY(MakeEntry(place, true));
    }
  }
}

Result<RootPlace> RootTree::Make(const std::string& path, bool folder) {
  RootPlace place = TRY(MakeParents(path));
  if (place.entry && folder && S_ISLNK(place.entry->st_mode)) {
    // A folder cannot be mounted on a link, so it goes where the link leads.
    const Result<Fd> behind = OpenFolderInRoot(root_.Get(), path);
    if (!behind) return Fail("it is a link that leads to no folder in the cell");
    return RootPlace{TRY(OpenAt(behind->Get(), ".", O_PATH)), path, place.holder, ".", true, InfoOf(behind->Get())};
  }
  if (place.entry) return place;
  TRY(MakeEntry(place, folder));
  return place;
}

Result<Fd> RootTree::OpenParentForWriting(const std::string& path) { return OpenForWriting(TRY(MakeParents(path))); }

Result<Fd> RootTree::OpenForWriting(const RootPlace& place) const {
  if (place.holder != RootPlace::Holder::kFrame) return OpenAt(place.folder.Get(), ".", O_PATH);
  return OpenAt(volume_, frames_.at(InfoOf(place.folder.Get()).st_ino), O_PATH | O_DIRECTORY);
}

Status RootTree::MakeEntry(const RootPlace& place, bool folder) {
  if (place.entry) return FailWithCode(ENOTDIR, "entering", JoinPath(place.folder_path, place.name));
  if (folder && place.holder == RootPlace::Holder::kFrame) {
    return MakeFrameFolder(JoinPath(frames_.at(InfoOf(place.folder.Get()).st_ino), place.name));
  }
  const Fd parent = TRY(OpenForWriting(place));
  TRY(MakePlaceholder(parent.Get(), place.name, folder));
  return GiveTo(owner_, parent.Get(), place.name);
}

Status RootTree::MakeFrameFolder(const std::string& path) {
  TRY(MakePlaceholder(volume_, path, true));
  frames_[InfoOf(TRY(OpenAt(volume_, path, O_PATH)).Get()).st_ino] = path;
  return GiveTo(owner_, volume_, path);
}

Result<Fd> RootTree::CloneNewFrame() {
  const std::string path = "frame-" + std::to_string(frames_.size());
  TRY(MakeFrameFolder(path));
  Fd mount = TRY(CloneMounts(volume_, path));
  // Only the root's own frame follows the contract. The others stand in for read-only folders.
  if (root_ || !writable_frames_) TRY(RestrictMounts(mount.Get(), MOUNT_ATTR_RDONLY));
  return mount;
}

Status RootTree::Reframe(const RootPlace& place) {
  const Strings names = ListFolder(place.folder.Get()).value_or(Strings{});
  const Fd frame = TRY(CloneNewFrame());
  const Fd for_writing = TRY(OpenAt(volume_, frames_.at(InfoOf(frame.Get()).st_ino), O_PATH));
  if (move_mount(frame.Get(), "", place.folder.Get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) != 0) {
    return FailErrno("mounting on", place.folder_path);
  }
  for (const std::string& name : names) {
    if (name != place.name) TRY(ShowEntryInFrame(place.folder.Get(), name, for_writing.Get(), frame.Get()));
  }
  return {};
}

Result<Fd> RootTree::CloneFromVolume(const std::string& path, bool folder, bool writable) {
  if (faccessat(volume_, path.c_str(), F_OK, 0) != 0) {
    TRY(MakeVolumeFolders(volume_, ParentOf(path), owner_));
    if (folder && !writable) {
      TRY(MakeFrameFolder(path));
    } else {
      TRY(MakePlaceholder(volume_, path, folder));
      if (fchmodat(volume_, path.c_str(), folder ? 01777 : 0666, 0) != 0) return FailErrno("opening up", path);
    }
  }
  Fd mount = TRY(CloneMounts(volume_, path));
  if (!writable) TRY(RestrictMounts(mount.Get(), MOUNT_ATTR_RDONLY));
  return mount;
}

Result<Fd> RootTree::CloneBlank(bool folder) const {
  Fd mount = TRY(CloneMounts(volume_, folder ? "blank-folder" : "blank-file"));
  TRY(RestrictMounts(mount.Get(), MOUNT_ATTR_RDONLY));
  return mount;
}

Status RootTree::Enter() const {
  if (fchdir(root_.Get()) != 0 || syscall(SYS_pivot_root, ".", ".") != 0) return FailErrno("changing the root");
  // The host's root now lies on ours, and the volume on that.
  for (int layer = 0; layer < 2; ++layer) {
    if (umount2(".", MNT_DETACH) != 0) return FailErrno("dropping the host's root");
  }
  return {};
}

}  // namespace cellcheck
