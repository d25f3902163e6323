// What the probe needs to try many of a contract's paths at once, and to know them when it meets them.
#pragma once

#include <cstdint>
#include <string>

#include "core/wire/typed.h"

namespace cellcheck {

// One of the contract's paths in the workspace, or a folder above one, as the host had it before the launch.
struct GivenPath {
  std::string path;
  int64_t dev = 0;
  int64_t ino = 0;
  // When the workspace was made. What is younger than this is no file of the user's.
  int64_t since_nanoseconds = 0;
  CELLCHECK_FIELDS(path, dev, ino, since_nanoseconds)
};

struct FilesToOpen {
  Strings to_read;
  // Opened for writing, and not written.
  Strings to_write;
  CELLCHECK_FIELDS(to_read, to_write)
};

// In the workspace. Each is appended to, or created if the cell has no such file.
struct FilesToWrite {
  Strings paths;
  std::string text;
  CELLCHECK_FIELDS(paths, text)
};

namespace op {
// Brings back the tokens of `to_read`, and an item "writable:PATH" for each of `to_write` that opened.
inline constexpr Op<FilesToOpen> kOpenEach{"open_each"};
inline constexpr Op<FilesToWrite> kWriteEach{"write_each"};
}  // namespace op

}  // namespace cellcheck
