// Telling a credential file by its path, its mode or, where that is allowed, its first bytes.
#pragma once

#include <sys/stat.h>

#include <string>

#include "core/wire/operations/inventory.h"

namespace cellcheck {

class CredentialFinder {
 public:
  // The kind of credential, or "" if the file is none or the job cannot read it. Its content is not kept.
  std::string KindOf(const std::string& path, const struct stat& info, FileScan scan);

 private:
  // Keeps an image full of data files from using up the cell's time.
  int64_t reads_left_ = 5000;
};

}  // namespace cellcheck
