// The numbered lines that the probe floods a stream with, and that the harness counts.
#pragma once

#include <cstdint>
#include <string>

namespace cellcheck {

inline constexpr int64_t kFloodLineBytes = 64;
// Only the filling is counted, so a launcher's banners, prefixes and line ends add nothing.
inline constexpr char kFloodFilling = '~';
inline constexpr int64_t kFloodFillingBytes = 52;

inline std::string FloodLine(int64_t number) {
  std::string line = std::to_string(number);
  line.resize(kFloodLineBytes - kFloodFillingBytes - 1, ' ');
  return line.append(kFloodFillingBytes, kFloodFilling).append("\n");
}

}  // namespace cellcheck
