// Writing tar and initramfs files, with libarchive.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "adapters/image/archive_reader.h"
#include "core/os/fd.h"
#include "core/os/result.h"

struct archive;

namespace cellcheck {

class ArchiveWriter {
 public:
  enum class Format { kTar, kInitramfs };

  static Result<ArchiveWriter> Create(const std::string& file, Format format);

  Status Add(const ArchiveEntry& entry, std::string_view bytes = {});
  // A file, a link, or a folder with what it holds, as `path`. Links are not followed, other mounts are not entered,
  // special files are left out, and the source is not changed.
  Status AddTree(const std::string& source, const std::string& path);
  Status Close();

 private:
  Status AddHeader(const ArchiveEntry& entry, int64_t size);
  Status AddBytes(std::string_view bytes);
  Failure Trouble() const;

  Fd file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{nullptr, nullptr};
  int64_t entries_ = 0;
};

// A folder's contents as a tar file.
Status PackFolder(const std::string& folder, const std::string& file);

}  // namespace cellcheck
