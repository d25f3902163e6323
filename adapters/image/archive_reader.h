// Reading tar files and compressed files, with libarchive.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/fd.h"
#include "core/os/result.h"

struct archive;

namespace cellcheck {

struct ArchiveEntry {
  // As written, so it may hold anything.
  std::string path;
  // The type and the permissions.
  mode_t mode = 0;
  int64_t uid = 0;
  int64_t gid = 0;
  // Where a symbolic link points, or the earlier entry that a hard link names.
  std::string link;
  bool hard_link = false;
};

// Gzip, zstd, xz, lz4 and bzip2 are undone on the way.
class ArchiveReader {
 public:
  static Result<ArchiveReader> OpenTar(const std::string& file);
  // The whole file as one entry, ready to read.
  static Result<ArchiveReader> OpenStream(const std::string& file);

  // Empty at the end.
  Result<std::optional<ArchiveEntry>> Next();
  // The next bytes of the entry, valid until the next call. Empty at its end.
  Result<std::string_view> Read();

 private:
  static Result<ArchiveReader> Start(const std::string& file, int (*support_format)(archive*));
  Failure Trouble() const;

  Fd file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{nullptr, nullptr};
  std::string buffer_;
};

// The digest of what a file holds once it is decompressed. More than `most` bytes is an error.
Result<std::string> Sha256OfDecompressed(const std::string& file, int64_t most);
Result<std::string> ReadDecompressed(const std::string& file);

}  // namespace cellcheck
