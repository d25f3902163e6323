#include "core/wire.h"

#include <algorithm>

namespace cellcheck {
namespace {

constexpr std::string_view kFrameMark = "@cc1 ";
constexpr std::string_view kChecksumMark = " #";
constexpr size_t kChecksumDigits = 8;

bool IsWireName(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string_view::npos;
}

void AppendPercentEncoded(std::string& line, std::string_view value) {
  for (const char& byte : value) {
    const auto code = static_cast<unsigned char>(byte);
    if (code <= ' ' || code >= 0x7f || byte == '%' || byte == '#' || byte == '@') {
      line.append("%").append(Hex({&byte, 1}));
    } else {
      line += byte;
    }
  }
}

std::optional<std::string> PercentDecoded(std::string_view text) {
  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      value += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    const std::optional<int64_t> code = ParseInteger(digits, 16);
    if (digits.size() != 2 || !code || digits[0] == '-') return std::nullopt;
    value += static_cast<char>(*code);
    i += 2;
  }
  return value;
}

// 32-bit FNV-1a. It detects damage; it is no signature, since the session is in the kit.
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

Record& Record::Add(std::string key, std::string value) {
  fields.emplace_back(std::move(key), std::move(value));
  return *this;
}

Record& Record::Add(std::string key, int64_t value) { return Add(std::move(key), std::to_string(value)); }

Record& Record::AddAll(const std::string& key, const Strings& values) {
  for (const std::string& value : values) Add(key, value);
  return *this;
}

bool Record::Has(std::string_view key) const {
  return std::any_of(fields.begin(), fields.end(), [&](const auto& field) { return field.first == key; });
}

std::string Record::Text(std::string_view key) const {
  for (const auto& [name, value] : fields) {
    if (name == key) return value;
  }
  return "";
}

Strings Record::Texts(std::string_view key) const {
  Strings values;
  for (const auto& [name, value] : fields) {
    if (name == key) values.push_back(value);
  }
  return values;
}

int64_t Record::Number(std::string_view key, int64_t otherwise) const {
  return ParseInteger(Text(key)).value_or(otherwise);
}

std::string EncodeRecord(const Record& record) {
  std::string line = record.type;
  for (const auto& [key, value] : record.fields) {
    line.append(" ").append(key).append("=");
    AppendPercentEncoded(line, value);
  }
  return line;
}

std::optional<Record> DecodeRecord(std::string_view line) {
  const Strings words = Split(Trim(line), ' ');
  if (words.empty() || !IsWireName(words[0])) return std::nullopt;
  Record record(words[0]);
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos || !IsWireName(word.substr(0, equals))) return std::nullopt;
    std::optional<std::string> value = PercentDecoded(word.substr(equals + 1));
    if (!value) return std::nullopt;
    record.Add(std::string(word.substr(0, equals)), std::move(*value));
  }
  return record;
}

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
