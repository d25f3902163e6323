// The wire format between the harness and the probe: the frames that carry records out of a cell.
// docs/wire-format.md is its reference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/os/record.h"
#include "core/os/text.h"

namespace cellcheck {

inline constexpr int kWireVersion = 1;
// PIPE_BUF: a frame is written in one piece, so other writers cannot split it.
inline constexpr size_t kLongestFrame = 4096;
inline constexpr std::string_view kFrameMark = "@cc1 ";

// `\n@cc1 RECORD #CHECKSUM\n`. The checksum covers the cell's session, so a cut, edited or replayed frame is dropped.
std::string EncodeFrame(std::string_view session, const Record& record);

// Finds one session's frames in a cell's output, among banners, CRLF and noise, in bounded memory.
class FrameReader {
 public:
  explicit FrameReader(std::string session) : session_(std::move(session)) {}

  std::vector<Record> Feed(std::string_view bytes);
  // The end of what was printed besides valid frames.
  const std::string& Noise() const { return noise_.Text(); }

 private:
  std::optional<Record> TakeLine();

  std::string session_;
  std::string line_;
  Tail noise_{2048};
};

}  // namespace cellcheck
