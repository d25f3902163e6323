// Looking into JSON that a tool printed, where any member may be absent, null or of another type.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/os/text.h"

namespace cellcheck {

using Json = nlohmann::ordered_json;

// Null if there is none. A null value has no items, so the result can always be iterated.
const Json& Member(const Json& object, const auto&... keys) {
  static const Json absent;
  const Json* found = &object;
  ((found = found->contains(keys) ? &found->at(keys) : &absent), ...);
  return *found;
}

// A string as it is, a number or a switch as JSON writes it, and "" for anything else.
inline std::string TextOf(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() || value.is_boolean() ? value.dump() : "";
}

// The items of a list, or a single value as a list of one.
inline Strings TextsOf(const Json& list) { return MapEach(list, TextOf); }

inline Strings KeysOf(const Json& object) {
  Strings keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

// NAME=value for each member that is not null.
inline Strings EntriesOf(const Json& object) {
  Strings entries;
  for (const auto& item : object.items()) {
    if (!item.value().is_null()) entries.push_back(item.key() + "=" + TextOf(item.value()));
  }
  return entries;
}

inline std::string JsonForTool(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace cellcheck
