#include "core/os/record.h"

#include <algorithm>

namespace cellcheck {
namespace {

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

}  // namespace cellcheck
