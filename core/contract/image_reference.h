// The contract's `image`, taken apart.
#pragma once

#include <string>
#include <string_view>

namespace cellcheck {

struct ImageReference {
  // A name in a container engine, or an absolute path.
  std::string location;
  // The digest after `@`, or a bare image id. Empty when nothing is pinned.
  std::string digest;

  static ImageReference Parse(std::string_view text);
  bool IsPath() const { return location.starts_with('/'); }
};

// "sha256:" and 64 lower-case hex digits.
bool IsDigest(std::string_view text);

}  // namespace cellcheck
