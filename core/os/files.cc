#include "core/os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "core/os/fd.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// Where a file written to `path` lands: through a link, so that the link is kept.
std::string WriteDestination(const std::string& path) { return RealPath(path).value_or(path); }

std::string FolderOfFile(const std::string& path) { return ParentOf(path).empty() ? "." : ParentOf(path); }

bool IsStream(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
}

Status FillFile(int file, std::string_view bytes, mode_t mode) {
  TRY(WriteAll(file, bytes));
  if (fchmod(file, mode) != 0) return FailErrno("setting its mode");
  return {};
}

// An unnamed file vanishes if we are killed while writing, so it is preferred to a temporary name.
Status WriteUnderName(const std::string& name, std::string_view bytes, mode_t mode) {
  if (const Result<Fd> unnamed = Open(FolderOfFile(name), O_TMPFILE | O_WRONLY, 0600)) {
    TRY(FillFile(unnamed->Get(), bytes, mode));
    const std::string handle = PathOfDescriptor(unnamed->Get());
    if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return {};
  }
  return CreateFile(name, bytes, mode);
}

}  // namespace

Result<std::string> ReadSmallFile(const std::string& path, size_t most) {
  const Fd file = TRY(Open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  return While(path, ReadUpTo(file.Get(), most));
}

Result<std::string> ReadFile(const std::string& path, size_t most) {
  const Fd file = TRY(Open(path, O_RDONLY | O_NOCTTY));
  std::string bytes = TRY(While(path, ReadUpTo(file.Get(), most + 1)));
  if (bytes.size() > most) return Fail(path + " is larger than " + std::to_string(most) + " bytes", EFBIG);
  return bytes;
}

Status CreateFile(const std::string& path, std::string_view bytes, mode_t mode) {
  const Fd file = TRY(Open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  return While(path, FillFile(file.Get(), bytes, mode));
}

Status WriteControlFile(const std::string& path, std::string_view bytes) {
  const Fd file = TRY(Open(path, O_WRONLY));
  return While(path, WriteAll(file.Get(), bytes));
}

Status WriteFileAtomically(const std::string& path, std::string_view bytes, mode_t mode) {
  if (IsStream(path)) return WriteControlFile(path, bytes);
  const std::string destination = WriteDestination(path);
  const std::string temporary = JoinPath(FolderOfFile(destination), UniqueName());
  Status done = WriteUnderName(temporary, bytes, mode);
  if (done && rename(temporary.c_str(), destination.c_str()) != 0) done = FailErrno("renaming");
  if (done) return {};
  unlink(temporary.c_str());
  return FailWithCode(done.error().code, "cannot write", path);
}

Status CheckWritable(const std::string& path) {
  if (path.empty() || path.ends_with('/') || IsFolder(path)) return FailWithCode(EISDIR, "cannot write", path);
  if (IsStream(path)) return access(path.c_str(), W_OK) == 0 ? Status{} : FailErrno("cannot write", path);
  const std::string folder = FolderOfFile(WriteDestination(path));
  Result<Fd> trial = Open(folder, O_TMPFILE | O_WRONLY, 0600);
  if (!trial) {
    const std::string name = JoinPath(folder, UniqueName());
    trial = Open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (trial) unlink(name.c_str());
  }
  // One byte shows a full disk.
  const Status written = trial ? WriteAll(trial->Get(), "\n") : Status(Failure(trial.error()));
  return written ? Status{} : FailWithCode(written.error().code, "cannot write", path);
}

Status MakeFolders(const std::string& path, mode_t mode) {
  if (path.empty() || IsFolder(path)) return {};
  TRY(MakeFolders(ParentOf(path), mode));
  if (mkdir(path.c_str(), mode) != 0) {
    const int code = errno;
    return IsFolder(path) ? Status{} : FailWithCode(code, "creating the folder", path);
  }
  if (chmod(path.c_str(), mode) != 0) return FailErrno("setting the mode of", path);
  return {};
}

Result<Strings> ListFolder(const std::string& path) {
  const Fd folder = TRY(Open(path, O_RDONLY | O_DIRECTORY));
  return While(path, ListFolder(folder.Get()));
}

Result<Strings> ListFolder(int folder) {
  dirent** entries = nullptr;
  const int count = scandirat(folder, ".", &entries, nullptr, nullptr);
  if (count < 0) return FailErrno("listing a folder");
  Strings names;
  for (int i = 0; i < count; ++i) {
    const std::string_view name = entries[i]->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
    free(entries[i]);
  }
  free(static_cast<void*>(entries));
  std::sort(names.begin(), names.end());
  return names;
}

std::optional<struct stat> Inspect(const std::string& path) { return LookFor(path).value_or(std::nullopt); }

Result<std::optional<struct stat>> LookFor(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) == 0) return std::optional(info);
  const Failure failure = FailErrno("inspecting", path);
  if (SaysAbsent(failure.value())) return std::optional<struct stat>();
  return failure;
}

Result<bool> IsThere(const std::string& path) { return TRY(LookFor(path)).has_value(); }

bool SaysAbsent(const Error& error) { return error.code == ENOENT || error.code == ENOTDIR || error.code == ESRCH; }

bool Exists(const std::string& path) { return Inspect(path).has_value(); }

bool IsFolder(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

Result<std::string> ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return FailErrno("reading the link", path);
  return std::string(target.data(), static_cast<size_t>(length));
}

Result<std::string> RealPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return FailErrno("resolving", path);
  return std::string(resolved.data());
}

Result<std::string> CurrentFolder() {
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) return FailErrno("finding the current folder");
  return std::string(folder.data());
}

}  // namespace cellcheck
