// Lines of typed text: what the wire format, the janitor's orders and a stage's events are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/os/text.h"

namespace cellcheck {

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

}  // namespace cellcheck
