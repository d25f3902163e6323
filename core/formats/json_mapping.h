// nlohmann's mapping between structs and JSON, for ordered objects: its own macros would sort the keys.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

// The keys are the names of the fields. `read` is a macro that reads one field, such as NLOHMANN_JSON_FROM.
#define CELLCHECK_JSON_FIELDS(Type, read, ...)                                                \
  inline void to_json(nlohmann::ordered_json& nlohmann_json_j, const Type& nlohmann_json_t) { \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)                                        \
  }                                                                                           \
  inline void from_json(const nlohmann::ordered_json& nlohmann_json_j,                        \
                        Type& nlohmann_json_t) { /* NOLINT(bugprone-macro-parentheses) */     \
    NLOHMANN_JSON_PASTE(read, __VA_ARGS__)                                                    \
  }

// NOLINTBEGIN(readability-identifier-naming)
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(auto& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const auto& json, std::optional<T>& value) {
    if (!json.is_null()) json.get_to(value.emplace());
  }
};
// NOLINTEND(readability-identifier-naming)
