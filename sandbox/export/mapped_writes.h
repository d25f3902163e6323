// Finds writes through mmap. On tmpfs, one to a page that was read first changes neither mtime nor ctime.
#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "core/os/result.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

class MappedWrites {
 public:
  // Before the job runs.
  Status NoteContents(const std::string& root, const TreeSnapshot& before);
  // Gives each file in `after` that was written in this way the present as its modification time.
  Status Reveal(const std::string& root, const TreeSnapshot& before, TreeSnapshot& after) const;

 private:
  std::map<ino_t, size_t> digests_;
};

}  // namespace cellcheck
