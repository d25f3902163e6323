#include "core/wire/wire.h"

#include <algorithm>

namespace cellcheck {
namespace {

constexpr std::string_view kChecksumMark = " #";
constexpr size_t kChecksumDigits = 8;

std::string FrameChecksum(std::string_view session, std::string_view body) {
  uint32_t hash = 2166136261U;
  for (const std::string_view part : {session, body}) {
    for (const char byte : part) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(hash >> shift);
  return Hex(bytes);
}

}  // namespace

std::string EncodeFrame(std::string_view session, const Record& record) {
  const std::string body = EncodeRecord(record);
  std::string frame = "\n";
  return frame.append(kFrameMark).append(body).append(kChecksumMark).append(FrameChecksum(session, body)).append("\n");
}

std::vector<Record> FrameReader::Feed(std::string_view bytes) {
  std::vector<Record> records;
  while (!bytes.empty()) {
    const size_t newline = bytes.find('\n');
    const std::string_view part = bytes.substr(0, newline);
    // Only the end of an overlong line can hold a frame.
    line_.append(part.substr(part.size() - std::min(part.size(), 2 * kLongestFrame)));
    if (line_.size() > 2 * kLongestFrame) line_.erase(0, line_.size() - 2 * kLongestFrame);
    if (newline == std::string_view::npos) break;
    bytes.remove_prefix(newline + 1);
    if (std::optional<Record> record = TakeLine()) records.push_back(std::move(*record));
  }
  return records;
}

std::optional<Record> FrameReader::TakeLine() {
  const std::string line = std::exchange(line_, {});
  const size_t mark = line.rfind(kFrameMark);
  const size_t end = mark == std::string::npos ? mark : line.find(kChecksumMark, mark + kFrameMark.size());
  if (end != std::string::npos) {
    const std::string_view body =
        std::string_view(line).substr(mark + kFrameMark.size(), end - mark - kFrameMark.size());
    if (line.compare(end + kChecksumMark.size(), kChecksumDigits, FrameChecksum(session_, body)) == 0) {
      return DecodeRecord(body);
    }
  }
  if (!Trim(line).empty()) noise_.Add(line + "\n");
  return std::nullopt;
}

}  // namespace cellcheck
