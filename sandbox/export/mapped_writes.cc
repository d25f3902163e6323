#include "sandbox/export/mapped_writes.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <functional>
#include <string_view>
#include <utility>

#include "core/os/fd.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// Not a cryptographic hash: a job that forges a match only loses its own write.
Result<size_t> DigestOfContent(const std::string& path) {
  constexpr off_t kBlock = 65536;
  static const std::array<char, kBlock> kZeros{};
  const Fd file = TRY(Open(path, O_RDONLY | O_NOATIME));
  std::array<char, kBlock> buffer;
  size_t digest = 0;
  for (off_t offset = 0; (offset = lseek(file.Get(), offset, SEEK_DATA)) >= 0; offset += kBlock) {
    offset -= offset % kBlock;
    const ssize_t size = pread(file.Get(), buffer.data(), buffer.size(), offset);
    if (size < 0) return FailErrno("reading", path);
    const std::string_view block(buffer.data(), static_cast<size_t>(size));
    // Reading a hole through a mapping fills it.
    if (block == std::string_view(kZeros.data(), block.size())) continue;
    digest = digest * 31 + (std::hash<std::string_view>{}(block) ^ static_cast<size_t>(offset));
  }
  if (errno != ENXIO) return FailErrno("seeking in", path);
  return digest;
}

// Mapping a file counts as an access. With relatime, that shows unless the last one is newer than the last change.
bool MayHaveBeenMapped(const struct stat& then, const struct stat& now) {
  const auto moment = [](const timespec& time) { return std::pair(time.tv_sec, time.tv_nsec); };
  return moment(then.st_atim) != moment(now.st_atim) || moment(then.st_atim) >= moment(then.st_ctim);
}

}  // namespace

Status MappedWrites::NoteContents(const std::string& root, const TreeSnapshot& before) {
  for (const auto& [path, info] : before) {
    if (S_ISREG(info.st_mode) && info.st_size > 0) digests_[info.st_ino] = TRY(DigestOfContent(JoinPath(root, path)));
  }
  return {};
}

Status MappedWrites::Reveal(const std::string& root, const TreeSnapshot& before, TreeSnapshot& after) const {
  for (auto& [path, info] : after) {
    const auto digest = digests_.find(info.st_ino);
    if (digest == digests_.end() || !IsUnchanged(before, path, info) || !MayHaveBeenMapped(before.at(path), info))
      continue;
    if (TRY(DigestOfContent(JoinPath(root, path))) != digest->second) clock_gettime(CLOCK_REALTIME, &info.st_mtim);
  }
  return {};
}

}  // namespace cellcheck
