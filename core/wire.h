// The wire format between the harness and the probe: records, and the frames that carry them out of a cell.
// docs/wire-format.md is its reference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text.h"

namespace cellcheck {

inline constexpr int kWireVersion = 1;
// PIPE_BUF: a frame is written in one piece, so other writers cannot split it.
inline constexpr size_t kLongestFrame = 4096;

// A type and ordered fields; a key may repeat. As text: `type key=value key=value`, values percent-encoded.
struct Record {
  std::string type;
  std::vector<std::pair<std::string, std::string>> fields;

  Record() = default;
  explicit Record(std::string record_type) : type(std::move(record_type)) {}

  Record& Add(std::string key, std::string value);
  Record& Add(std::string key, int64_t value);
  Record& AddAll(const std::string& key, const Strings& values);

  bool Has(std::string_view key) const;
  // The first value, or "".
  std::string Text(std::string_view key) const;
  Strings Texts(std::string_view key) const;
  int64_t Number(std::string_view key, int64_t otherwise = 0) const;

  bool operator==(const Record&) const = default;
};

// One line, without its newline.
std::string EncodeRecord(const Record& record);
std::optional<Record> DecodeRecord(std::string_view line);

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
