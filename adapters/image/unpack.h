// Unpacking a tar file that may be hostile. Nothing outside the root is read, written or linked to: a link on the way
// to an entry is followed as a process confined to that root would follow it. Nobody else may change the root
// meanwhile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/os/result.h"

namespace cellcheck {

struct UnpackRules {
  // An image's layer: whiteouts remove what earlier layers left, and owners and set-id bits are kept.
  bool layer = false;
  // Which paths below the root may be written, once their links are resolved. Absent means all.
  std::function<bool(const std::string& path)> admits;
};

// Devices and FIFOs are left out. An entry that climbs out with `..` is an error, and so is outgrowing RoomAt(root).
Status UnpackTar(const std::string& file, const std::string& root, const UnpackRules& rules = {});

// Where `path` leads when `root` is taken for `/`, as a path below the root without links. It need not exist.
Result<std::string> ResolveInRoot(const std::string& root, const std::string& path);

// Makes each link lead where it does in the cell even when it is followed on the host, for a product that does so.
Status ConfineLinks(const std::string& root);

// How many bytes may be unpacked there: half of the free space.
int64_t RoomAt(const std::string& folder);

}  // namespace cellcheck
