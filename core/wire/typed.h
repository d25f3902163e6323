// Plain structs as records, so that the harness and the probe share one type for each request and each answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/os/clock.h"
#include "core/os/record.h"
#include "core/os/result.h"
#include "core/os/text.h"

// Lists a struct's members, whose names are its record's keys. A member is text, a number, an enum, a bool, a duration,
// another such struct, or an optional or a vector of one of these.
#define CELLCHECK_FIELDS(...)                             \
  static constexpr std::string_view kKeys = #__VA_ARGS__; \
  auto Fields() { return std::tie(__VA_ARGS__); }

namespace cellcheck {

// Text that may be left out. A std::string may not: an empty path would give ENOENT, which looks like a refusal.
struct OptionalText : std::string {
  OptionalText() = default;
  OptionalText(std::string text) : std::string(std::move(text)) {}  // NOLINT(google-explicit-constructor)
  OptionalText(const char* text) : std::string(text) {}             // NOLINT(google-explicit-constructor)
  explicit operator bool() const { return !empty(); }
};

template <typename Struct>
Record Encode(Struct value, std::string_view type = "fields");
// Fills in what the record has. The error names a required member that it lacks.
template <typename Struct>
Status DecodeInto(const Record& record, Struct& value);

namespace fields {

template <typename T>
concept Nested = requires {
  T::kKeys;
};
template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept Repeated = std::is_same_v<T, std::vector<typename T::value_type>>;

template <typename T>
std::string ToText(const T& value) {
  if constexpr (std::is_base_of_v<std::string, T>)
    return value;
  else if constexpr (Nested<T>)
    return EncodeRecord(Encode(value));
  else if constexpr (std::is_same_v<T, Millis>)
    return std::to_string(value.count());
  else
    return std::to_string(static_cast<int64_t>(value));
}

template <typename T>
bool FromText(const std::string& text, T& value) {
  if constexpr (std::is_base_of_v<std::string, T>) {
    value = text;
    return true;
  } else if constexpr (Nested<T>) {
    const std::optional<Record> record = DecodeRecord(text);
    return record && DecodeInto(*record, value);
  } else {
    const std::optional<int64_t> number = ParseInteger(text);
    value = static_cast<T>(number.value_or(0));
    return number.has_value();
  }
}

template <typename T>
void Put(Record& record, const std::string& key, const T& member) {
  if constexpr (Repeated<T>) {
    for (const auto& each : member) record.Add(key, ToText(each));
  } else if constexpr (Optional<T>) {
    if (member) record.Add(key, ToText(*member));
  } else if (std::string text = ToText(member); !text.empty() && !(std::is_same_v<T, bool> && text == "0")) {
    record.Add(key, std::move(text));
  }
}

template <typename T>
bool Take(const Record& record, const std::string& key, T& member) {
  if constexpr (Repeated<T>) {
    member.clear();
    for (const std::string& text : record.Texts(key)) {
      if (!FromText(text, member.emplace_back())) return false;
    }
    return true;
  } else if constexpr (Optional<T>) {
    return !record.Has(key) || FromText(record.Text(key), member.emplace());
  } else {
    return record.Has(key) ? FromText(record.Text(key), member)
                           : std::is_same_v<T, bool> || std::is_same_v<T, OptionalText>;
  }
}

template <typename Struct, typename Visit>
void ForEach(Struct& value, Visit visit) {
  const Strings keys = Split(Struct::kKeys, ',');
  size_t next = 0;
  std::apply([&](auto&... member) { (visit(std::string(Trim(keys[next++])), member), ...); }, value.Fields());
}

}  // namespace fields

template <typename Struct>
Record Encode(Struct value, std::string_view type) {
  Record record{std::string(type)};
  fields::ForEach(value, [&](const std::string& key, const auto& member) { fields::Put(record, key, member); });
  return record;
}

template <typename Struct>
Status DecodeInto(const Record& record, Struct& value) {
  Status status;
  fields::ForEach(value, [&](const std::string& key, auto& member) {
    if (!fields::Take(record, key, member)) status = Fail("`" + record.type + "` has no valid `" + key + "`");
  });
  return status;
}

template <typename Struct>
Result<Struct> Decode(const Record& record) {
  Struct value{};
  TRY(DecodeInto(record, value));
  return value;
}

// For an answer, of which a task that ended early has given only a part.
template <typename Struct>
Struct DecodePart(const Record& record) {
  Struct value{};
  IgnoreFailure(DecodeInto(record, value));
  return value;
}

struct Nothing {
  static constexpr std::string_view kKeys{};
  static std::tuple<> Fields() { return {}; }
};

// An operation of the probe. The harness calls it to make a request, and the probe's table binds a function to it.
template <typename Request = Nothing, typename Answer = Nothing>
struct Op {
  std::string_view name;

  Record operator()(Request request = {}) const { return Encode(std::move(request), name); }
  Answer AnswerIn(const Record& facts) const { return DecodePart<Answer>(facts); }
};

// Changes a request that has been made.
template <typename Request, typename Change>
Status Amend(Record& record, Change change) {
  Request request = TRY(Decode<Request>(record));
  change(request);
  record = Encode(std::move(request), record.type);
  return {};
}

}  // namespace cellcheck
