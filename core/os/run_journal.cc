#include "core/os/run_journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

constexpr const char* kJournalPrefix = ".cellcheck-journal-";
constexpr const char* kSharedJournalFolder = "/tmp";
constexpr size_t kLongestJournal = size_t{16} << 20;

std::string JournalFolder() {
  const std::string own = geteuid() == 0 ? "/run" : "/run/user/" + std::to_string(geteuid());
  const std::optional<struct stat> info = Inspect(own);
  const bool guarded = info && S_ISDIR(info->st_mode) && info->st_uid == geteuid() && (info->st_mode & 022) == 0;
  return guarded && access(own.c_str(), W_OK) == 0 ? own : kSharedJournalFolder;
}

// A copy of a journal, or a view of it through overlayfs, has a lock of its own and would look abandoned. And its
// paths mean the same only in the same mount namespace.
Result<std::string> JournalHeading(const struct stat& file) {
  return "journal version=1 file=" + std::to_string(file.st_dev) + ":" + std::to_string(file.st_ino) +
         " view=" + TRY(ReadLink("/proc/self/ns/mnt")) + "\n";
}

Status TakeIfAbandoned(const std::string& path, const TakeJournal& take) {
  const Fd handle = TRY(Open(path, O_PATH | O_NOFOLLOW));
  struct stat info {};
  const auto is_only_ours = [&] {
    return fstat(handle.Get(), &info) == 0 && info.st_mode == (S_IFREG | 0600) && info.st_uid == geteuid() &&
           info.st_nlink == 1;
  };
  if (!is_only_ours()) return {};
  const Fd file = TRY(Open(PathOfDescriptor(handle.Get()), O_RDONLY));
  // Its janitor, or another run that sweeps, may have finished with it in between.
  if (flock(file.Get(), LOCK_EX | LOCK_NB) != 0 || !is_only_ours()) return {};
  const std::string text = TRY(ReadUpTo(file.Get(), kLongestJournal));
  const std::string heading = TRY(JournalHeading(info));
  if (!text.starts_with(heading)) return {};
  take(std::string_view(text).substr(heading.size()), ParentOf(path) != kSharedJournalFolder);
  unlink(path.c_str());
  return {};
}

}  // namespace

Result<RunJournal> RunJournal::Create() {
  const std::string folder = JournalFolder();
  Fd lock = TRY(Open(folder, O_TMPFILE | O_RDWR, 0600));
  struct stat info {};
  if (fchmod(lock.Get(), 0600) != 0 || flock(lock.Get(), LOCK_EX) != 0 || fstat(lock.Get(), &info) != 0) {
    return FailErrno("preparing a journal in", folder);
  }
  Fd writer = TRY(Open(PathOfDescriptor(lock.Get()), O_WRONLY | O_APPEND));
  const std::string heading = TRY(JournalHeading(info));
  TRY(WriteAll(writer.Get(), heading));
  return RunJournal{JoinPath(folder, kJournalPrefix + RandomHex(12)), std::move(lock), std::move(writer)};
}

Status RunJournal::Publish() const {
  const int linked = linkat(AT_FDCWD, PathOfDescriptor(lock.Get()).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
  return linked == 0 ? Status{} : FailErrno("creating", path);
}

void TakeAbandonedJournals(const TakeJournal& take) {
  const std::string folder = JournalFolder();
  for (const std::string& name : ListFolder(folder).value_or(Strings{})) {
    if (name.starts_with(kJournalPrefix)) IgnoreFailure(TakeIfAbandoned(JoinPath(folder, name), take));
  }
}

}  // namespace cellcheck
