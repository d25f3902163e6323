#include "core/os/tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <vector>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// Tells one folder from another, and a bind mount from the folder under it.
struct FolderIdentity {
  uint64_t mount = 0;
  uint64_t inode = 0;
  bool operator==(const FolderIdentity&) const = default;
};

FolderIdentity IdentifyFolder(int folder) {
  struct statx info {};
  statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &info);
  const uint64_t device = uint64_t{info.stx_dev_major} << 32 | info.stx_dev_minor;
  return {(info.stx_mask & STATX_MNT_ID) != 0 ? info.stx_mnt_id : device, info.stx_ino};
}

Result<Fd> EnterFolder(int parent, const std::string& name, ClosedFolders closed) {
  Fd handle = TRY(OpenAt(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  if (parent != AT_FDCWD && IdentifyFolder(handle.Get()).mount != IdentifyFolder(parent).mount) {
    return FailWithCode(EXDEV, "entering", name);
  }
  struct stat info {};
  if (closed == ClosedFolders::kOpenUp && fstat(handle.Get(), &info) == 0 && (info.st_mode & S_IRWXU) != S_IRWXU) {
    // Through the handle, so that a link swapped in meanwhile is not followed.
    chmod(PathOfDescriptor(handle.Get()).c_str(), (info.st_mode & 07777) | S_IRWXU);
  }
  return handle;
}

struct TreeLevel {
  FolderIdentity identity;
  std::string name;
  Strings names_left;
};

using LeaveFolder = std::function<void(int parent, const std::string& name)>;

// Depth first, going back up by `..`, so that depth costs neither descriptors nor stack.
Status Traverse(const std::string& root, const std::function<void(const TreeEntry&)>& visit, const LeaveFolder& leave,
                ClosedFolders closed) {
  Fd folder = TRY(EnterFolder(AT_FDCWD, root, closed));
  std::vector<TreeLevel> levels;
  levels.push_back({IdentifyFolder(folder.Get()), "", TRY(ListFolder(folder.Get()))});
  std::string path;
  Status outcome;
  while (levels.size() > 1 || !levels.back().names_left.empty()) {
    if (levels.back().names_left.empty()) {
      const std::string name = std::move(levels.back().name);
      levels.pop_back();
      folder = TRY(OpenAt(folder.Get(), "..", O_PATH | O_DIRECTORY));
      if (IdentifyFolder(folder.Get()) != levels.back().identity) return Fail(root + " changed while it was read");
      path.resize(path.size() - name.size() - 1);
      leave(folder.Get(), name);
      continue;
    }
    std::string name = std::move(levels.back().names_left.back());
    levels.back().names_left.pop_back();
    struct stat info {};
    if (fstatat(folder.Get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno != ENOENT) outcome = FailErrno("inspecting", name);
      continue;
    }
    path += name;
    visit({folder.Get(), name, path, info});
    if (S_ISDIR(info.st_mode)) {
      Result<Fd> inner = EnterFolder(folder.Get(), name, closed);
      Result<Strings> names = inner ? ListFolder(inner->Get()) : Result<Strings>(Failure(inner.error()));
      if (names) {
        folder = std::move(*inner);
        path += '/';
        levels.push_back({IdentifyFolder(folder.Get()), std::move(name), std::move(*names)});
        continue;
      }
      if (names.error().code != EXDEV && names.error().code != ENOENT) outcome = Failure(names.error());
    }
    path.resize(path.size() - name.size());
  }
  return outcome;
}

}  // namespace

Status WalkTree(const std::string& root, const std::function<void(const TreeEntry&)>& visit, ClosedFolders closed) {
  return Traverse(
      root, visit, [](int, const std::string&) {}, closed);
}

Status RemoveTree(const std::string& root) {
  if (unlink(root.c_str()) == 0 || errno == ENOENT) return {};
  const Status emptied = Traverse(
      root,
      [](const TreeEntry& entry) {
        if (!S_ISDIR(entry.info.st_mode)) unlinkat(entry.folder, entry.name.c_str(), 0);
      },
      [](int parent, const std::string& name) { unlinkat(parent, name.c_str(), AT_REMOVEDIR); },
      ClosedFolders::kOpenUp);
  if (rmdir(root.c_str()) == 0 || errno == ENOENT) return {};
  return emptied ? Status(FailErrno("removing", root)) : While("removing " + root, emptied);
}

Result<TempTree> TempTree::Create(const std::string& parent, mode_t mode) {
  const std::string path = JoinPath(parent.empty() ? TempFolder() : parent, "cellcheck-" + RandomHex(12));
  if (mkdir(path.c_str(), 0700) != 0) return FailErrno("creating the folder", path);
  TempTree tree{RemovedLater(path)};
  if (chmod(path.c_str(), mode) != 0) return FailErrno("setting the mode of", path);
  return tree;
}

RemovedLater& RemovedLater::operator=(RemovedLater&& other) noexcept {
  std::swap(path_, other.path_);
  return *this;
}

RemovedLater::~RemovedLater() {
  if (!path_.empty()) IgnoreFailure(RemoveTree(path_));
}

std::string TempFolder() {
  const Result<std::string> folder = RealPath(GetVariable("TMPDIR").value_or("/tmp"));
  return folder && IsFolder(*folder) ? *folder : "/tmp";
}

Strings SharedTempFolders() { return {"/tmp", "/var/tmp", "/dev/shm", TempFolder()}; }

}  // namespace cellcheck
