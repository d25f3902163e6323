#include "adapters/engine/sample_copy.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

class SampleCopier {
 public:
  explicit SampleCopier(SampleContents contents) : contents_(contents) {}

  Result<SampleCopy> Run(const std::string& source, const std::string& copy) {
    waiting_.emplace_back(source, copy);
    for (; !waiting_.empty(); waiting_.pop_front()) TRY(Copy(waiting_.front().first, waiting_.front().second));
    // Last, since making an entry sets its folder's time. A program may choose files by their age.
    for (const auto& [path, info] : made_) {
      const std::array<timespec, 2> times{info.st_atim, info.st_mtim};
      if (utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0) result_.is_whole = false;
    }
    return result_;
  }

 private:
  Status Copy(const std::string& source, const std::string& copy) {
    const std::optional<struct stat> info = Inspect(source);
    if (!info) {
      result_.is_whole = false;
      return {};
    }
    made_.emplace_back(copy, *info);
    if (S_ISLNK(info->st_mode)) {
      if (symlink(ReadLink(source).value_or("").c_str(), copy.c_str()) != 0) result_.is_whole = false;
      return {};
    }
    const bool is_folder = S_ISDIR(info->st_mode);
    TRY(is_folder ? MakeFolders(copy, 0700) : CreateFile(copy, BytesOf(source, *info), 0600));
    if (is_folder) QueueEntries(source, copy);
    const bool owned = geteuid() == 0 && chown(copy.c_str(), info->st_uid, info->st_gid) == 0;
    // Never set-id.
    const mode_t mode = (info->st_mode & 01777) | (owned ? 0 : is_folder ? 0777 : 0666);
    if (chmod(copy.c_str(), mode) != 0) return FailErrno("setting the mode of", copy);
    return {};
  }

  void QueueEntries(const std::string& source, const std::string& copy) {
    const Result<Strings> names = ListFolder(source);
    if (!names) result_.is_whole = false;
    for (const std::string& name : names.value_or(Strings())) {
      if (--entries_left_ < 0) {
        result_.is_whole = false;
        return;
      }
      waiting_.emplace_back(JoinPath(source, name), JoinPath(copy, name));
    }
  }

  std::string BytesOf(const std::string& source, const struct stat& info) {
    if (S_ISREG(info.st_mode) && contents_ == SampleContents::kCopied && info.st_size <= bytes_left_) {
      bytes_left_ -= info.st_size;
      if (Result<std::string> bytes = ReadSmallFile(source, static_cast<size_t>(info.st_size)))
        return std::move(*bytes);
    }
    result_.is_whole = false;
    return "";
  }

  SampleContents contents_;
  int64_t entries_left_ = 5000;
  int64_t bytes_left_ = int64_t{64} << 20;
  std::deque<std::pair<std::string, std::string>> waiting_;
  std::vector<std::pair<std::string, struct stat>> made_;
  SampleCopy result_;
};

}  // namespace

Result<SampleCopy> CopySample(const std::string& source, const std::string& copy, SampleContents contents) {
  // An engine follows a link that it is asked to mount.
  const std::string real = RealPath(source).value_or(source);
  // A copy inside its source would be copied again.
  if (IsWithin(copy, real)) contents = SampleContents::kLeftEmpty;
  return While("copying " + source, SampleCopier(contents).Run(real, copy));
}

std::string StateOfTree(const std::string& root) {
  std::string state;
  const auto add = [&](const std::string& path, const struct stat& info) {
    // Not the time of the last status change, which an engine's relabelling sets.
    state += fmt::format("{} {} {} {}:{} {}.{}\n", path, info.st_size, info.st_mode, info.st_uid, info.st_gid,
                         info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
  };
  if (const std::optional<struct stat> info = Inspect(root)) add("", *info);
  // What a walk cannot enter has changed its mode, which the entry above it shows.
  IgnoreFailure(WalkTree(
      root, [&](const TreeEntry& entry) { add(entry.path, entry.info); }, ClosedFolders::kLeave));
  return state;
}

}  // namespace cellcheck
