#include "sandbox/export/host_changes.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/volume.h"

namespace cellcheck {
namespace {

Result<Fd> MakeEmptyEntry(bool is_folder, int folder, const std::string& name) {
  if (!is_folder) return OpenAt(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (mkdirat(folder, name.c_str(), 0700) != 0) return FailErrno("making the folder");
  return OpenAt(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

}  // namespace

Result<Fd> OpenHostFolder(const std::string& path) {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Own(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "opening", path);
}

Result<std::optional<struct stat>> InspectHostEntry(const std::string& path) {
  const Result<Fd> folder = OpenHostFolder(ParentOf(path));
  struct stat info {};
  if (folder && fstatat(folder->Get(), NameOf(path).c_str(), &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0) {
    return std::optional(info);
  }
  const int code = folder ? errno : folder.error().code;
  if (code == ENOENT || code == ENOTDIR || code == ELOOP) return std::optional<struct stat>();
  return FailWithCode(code, "inspecting", path);
}

Status MakeChangedEntry(const HostChange& change, int folder, const std::string& name) {
  if (!change.made) return {};
  const struct stat& made = *change.made;
  // Only root can give a file away.
  const auto give = [&](int parent, const char* entry) {
    if (!change.owner) return false;
    return fchownat(parent, entry, change.owner->st_uid, change.owner->st_gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) ==
           0;
  };
  if (S_ISLNK(made.st_mode)) {
    if (symlinkat(TRY(ReadLink(change.source)).c_str(), folder, name.c_str()) != 0) return FailErrno("linking");
    give(folder, name.c_str());
    return {};
  }
  const Fd entry = TRY(MakeEmptyEntry(S_ISDIR(made.st_mode), folder, name));
  mode_t mode = made.st_mode & 07777;
  if (S_ISREG(made.st_mode)) {
    TRY(CopyFileBytes(TRY(Open(change.source, O_RDONLY | O_NONBLOCK)).Get(), entry.Get(), made.st_size));
    // Build tools compare these, and the order of the export says nothing.
    const std::array<timespec, 2> times{made.st_atim, made.st_mtim};
    futimens(entry.Get(), times.data());
  } else if (struct stat inherited{}; fstat(entry.Get(), &inherited) == 0) {
    mode |= inherited.st_mode & S_ISGID;
  }
  give(entry.Get(), "");
  // A file system without modes, such as FAT, refuses any.
  return fchmod(entry.Get(), mode) == 0 || errno == EPERM ? Status{} : FailErrno("setting its mode");
}

}  // namespace cellcheck
