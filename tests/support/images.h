// Small images, written by hand in each stored format.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "adapters/image/archive_reader.h"
#include "core/os/text.h"

namespace cellcheck {

struct TarEntry {
  ArchiveEntry header;
  std::string bytes;
};
using TarEntries = std::vector<TarEntry>;

inline TarEntry TarFile(const std::string& path, const std::string& bytes = "", mode_t mode = 0644) {
  return {{.path = path, .mode = S_IFREG | mode}, bytes};
}
inline TarEntry TarLink(const std::string& path, const std::string& target) {
  return {{.path = path, .mode = S_IFLNK | 0777, .link = target}, ""};
}

std::string TarBytes(const TarEntries& entries);

struct WrittenImage {
  std::string manifest_digest;
  std::string config_digest;
  Strings layer_files;
};

// An OCI layout with gzipped layers. `config` is the JSON of the image's "config" key.
WrittenImage WriteOciLayout(const std::string& folder, const std::vector<TarEntries>& layers,
                            const std::string& config = "{}");
// A file as `docker save` wrote them before version 25.
WrittenImage WriteSavedImage(const std::string& file, const std::vector<TarEntries>& layers, const std::string& tag,
                             const std::string& config = "{}");

}  // namespace cellcheck
