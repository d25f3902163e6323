#include "sandbox/cell/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <memory>

#include "core/os/path.h"
#include "sandbox/cell/mount_calls.h"
#include "sandbox/cell/root_tree.h"

namespace cellcheck {
namespace {

constexpr unsigned kInertMount = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

bool IsPresent(const RootPlace& place) { return place.last && place.entry; }

Status MountAt(RootTree& tree, const std::string& target, const Fd& mount) {
  struct stat info {};
  fstat(mount.Get(), &info);
  const RootPlace place = TRY(tree.Make(target, S_ISDIR(info.st_mode)));
  return AttachMounts(mount.Get(), place.folder.Get(), place.name);
}

Status CoverEntry(const RootTree& tree, int folder, const std::string& name, bool is_folder) {
  return AttachMounts(TRY(tree.CloneBlank(is_folder)).Get(), folder, name);
}

// By the type in each directory entry, so that a large tree costs no stat for each file.
Status CoverSocketsBelow(const RootTree& tree, int parent, const std::string& name, int depth_left) {
  Result<Fd> folder = OpenAt(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return {};
  if (depth_left == 0) return Fail("it is nested too deeply to be searched for sockets");
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(fdopendir(folder->Get()), closedir);
  if (!entries) return FailErrno("listing", name);
  const int fd = folder->Release();
  while (const dirent* entry = readdir(entries.get())) {
    const std::string inner = entry->d_name;
    struct stat info {};
    const bool asked = entry->d_type == DT_UNKNOWN && fstatat(fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0;
    const unsigned type = asked ? IFTODT(info.st_mode) : entry->d_type;
    if (type == DT_SOCK || type == DT_FIFO) TRY(CoverEntry(tree, fd, inner, false));
    if (type == DT_DIR && inner != "." && inner != "..") TRY(CoverSocketsBelow(tree, fd, inner, depth_left - 1));
  }
  return {};
}

Status BindFromHost(RootTree& tree, const CellMount& step) {
  constexpr int kDeepestSearch = 256;
  const Fd mount = TRY(CloneMounts(AT_FDCWD, step.source, true));
  TRY(RestrictMounts(mount.Get(), step.devices ? unsigned{MOUNT_ATTR_NOSUID} : kInertMount));
  if (!step.writable) TRY(RestrictMounts(mount.Get(), MOUNT_ATTR_RDONLY));
  TRY(MountAt(tree, step.target, mount));
  return step.covers_sockets ? CoverSocketsBelow(tree, mount.Get(), ".", kDeepestSearch) : Status{};
}

Result<Fd> MakeProcMount() {
  Result<NewFileSystem> proc = MakeFileSystem("proc", {}, kInertMount | MOUNT_ATTR_NOEXEC);
  if (proc) return std::move(proc->mount);
  return Fail(proc.error().message + " (the kernel refuses a new /proc where parts of the host's are masked)");
}

Status Hide(RootTree& tree, const CellMount& step) {
  RootPlace place = TRY(tree.Find(step.target));
  // Something on the way is no folder, or is closed even to us.
  if (!place.last && place.entry && !S_ISLNK(place.entry->st_mode)) return {};
  if (place.holder == RootPlace::Holder::kReadOnly) return tree.Reframe(place);
  if (!IsPresent(place)) {
    if (place.holder == RootPlace::Holder::kFrame || place.entry) return {};
    place = TRY(tree.Make(step.target, step.folder));
  }
  return CoverEntry(tree, place.folder.Get(), place.name, place.entry ? S_ISDIR(place.entry->st_mode) : step.folder);
}

// A mount point can be neither renamed nor removed.
Status MountOnItself(RootTree& tree, const CellMount& step) {
  RootPlace place = TRY(tree.Find(step.target));
  if (!IsPresent(place)) {
    const bool creatable =
        place.holder == RootPlace::Holder::kScratch || place.holder == RootPlace::Holder::kWritableHost;
    if (step.kind == CellMount::Kind::kFreeze || !creatable || place.entry) return {};
    place = TRY(tree.Make(step.target, step.folder));
  }
  const Fd mount = TRY(CloneMounts(place.folder.Get(), place.name));
  if (step.kind != CellMount::Kind::kPin) TRY(RestrictMounts(mount.Get(), MOUNT_ATTR_RDONLY));
  return AttachMounts(mount.Get(), place.folder.Get(), place.name);
}

Status TakeMountStep(RootTree& tree, const CellMount& step) {
  switch (step.kind) {
    case CellMount::Kind::kBind:
      return BindFromHost(tree, step);
    case CellMount::Kind::kVolume:
      return MountAt(tree, step.target, TRY(tree.CloneFromVolume(step.source, step.folder, step.writable)));
    case CellMount::Kind::kProc:
      return MountAt(tree, step.target, TRY(MakeProcMount()));
    case CellMount::Kind::kTerminals: {
      const FileSystemOptions options{{"ptmxmode", "0666"}, {"mode", "0620"}, {"max", "64"}};
      return MountAt(tree, step.target, TRY(MakeFileSystem("devpts", options, MOUNT_ATTR_NOSUID)).mount);
    }
    case CellMount::Kind::kLink: {
      const Fd parent = TRY(tree.OpenParentForWriting(step.target));
      if (symlinkat(step.source.c_str(), parent.Get(), NameOf(step.target).c_str()) == 0 || errno == EEXIST) return {};
      return FailErrno("linking");
    }
    case CellMount::Kind::kText: {
      const Fd parent = TRY(tree.OpenParentForWriting(step.target));
      const Result<Fd> file = OpenAt(parent.Get(), NameOf(step.target), O_WRONLY | O_CREAT | O_EXCL, 0644);
      // The contract may show the host's own.
      if (!file) return file.error().code == EEXIST ? Status{} : Failure(file.error());
      return WriteAll(file->Get(), step.source);
    }
    case CellMount::Kind::kHide:
      return Hide(tree, step);
    case CellMount::Kind::kCover: {
      const RootPlace place = TRY(tree.Find(step.target));
      if (!IsPresent(place)) return {};
      return CoverEntry(tree, place.folder.Get(), place.name, S_ISDIR(place.entry->st_mode));
    }
    case CellMount::Kind::kProtect:
    case CellMount::Kind::kFreeze:
    case CellMount::Kind::kPin:
      return MountOnItself(tree, step);
  }
  return Fail("unknown kind of mount");
}

}  // namespace

Status EnterNewRoot(const Policy& policy, int volume) {
  const mode_t callers_mask = umask(0);
  RootTree tree = TRY(RootTree::Begin(volume, policy));
  for (const CellMount& step : policy.root.mounts) TRY(While("setting up " + step.target, TakeMountStep(tree, step)));
  TRY(tree.Enter());
  umask(callers_mask);
  return chdir(policy.root.working_folder.c_str()) == 0 ? Status{} : FailErrno("entering", policy.root.working_folder);
}

}  // namespace cellcheck
