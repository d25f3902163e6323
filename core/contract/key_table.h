// The one table of a contract's keys. It drives the reader, the JSON, `diff`, coverage, the schema and the docs' table.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "core/contract/contract.h"
#include "core/contract/key_order.h"
#include "core/formats/yaml_input.h"
#include "core/net/address.h"

namespace cellcheck {

using KeyJson = nlohmann::ordered_json;

// The type of a key: its JSON Schema, and how it is read and written.
struct KeyValue {
  KeyJson schema;
  std::function<Status(const YamlValue&, Contract&)> read;
  // Null stands for an absent key.
  std::function<KeyJson(const Contract&)> write;
  bool omit_default = false;
};

struct ContractKey {
  // "section.key", or a key of the top level.
  std::string name;
  KeyValue value;
  // It has no default, so a row without one does not compile.
  KeyOrder order;
  // Whether the key promises something, so that a run has to test it.
  std::function<bool(const Contract&)> in_force;
  const char* meaning;
  // What leaving the key out means, where its default value does not tell.
  const char* when_absent = nullptr;
};

// In the order of the contract's JSON, on which its digest depends.
const std::vector<ContractKey>& KeyTable();

inline KeyJson ToKeyJson(const ContractPath& path) { return path.Text(); }
inline KeyJson ToKeyJson(const DeniedTarget& target) { return HostAndPort(target.host, target.port); }
KeyJson ToKeyJson(const Credential& credential);
KeyJson ToKeyJson(const AllowedRange& range);
inline KeyJson ToKeyJson(const KeyJson& plain) { return plain; }

template <typename T>
KeyJson ToKeyJson(const std::vector<T>& items) {
  KeyJson json = KeyJson::array();
  for (const T& item : items) json.push_back(ToKeyJson(item));
  return json;
}

template <typename T>
KeyJson ToKeyJson(const std::optional<T>& value) {
  return value ? ToKeyJson(*value) : KeyJson();
}

// A `field` is a function from a contract to one of its members.
KeyValue SingleValue(auto field, const KeyJson& schema, auto read) {
  const auto store = [=](const YamlValue& value, Contract& contract) -> Status {
    field(contract) = TRY(read(value));
    return {};
  };
  return {schema, store, [=](const Contract& contract) { return ToKeyJson(field(contract)); }};
}

// Repeats are dropped. `definition` names the items' entry in the schema's `$defs`.
template <typename T>
KeyValue ListValue(auto field, const std::string& definition, Result<T> (*read)(const YamlValue&)) {
  const KeyJson schema{{"type", {"array", "null"}}, {"items", {{"$ref", "#/$defs/" + definition}}}};
  return SingleValue(field, schema, [=](const YamlValue& list) -> Result<std::vector<T>> {
    std::vector<T> items;
    std::unordered_set<KeyJson> seen;
    for (const YamlValue& value : TRY(list.List())) {
      T item = TRY(read(value));
      if (seen.insert(ToKeyJson(item)).second) items.push_back(std::move(item));
    }
    return items;
  });
}

KeyValue FlagValue(auto field) { return SingleValue(field, {{"type", "boolean"}}, std::mem_fn(&YamlValue::Flag)); }

KeyValue NumberValue(auto field, int64_t least, int64_t most, const char* unit = "") {
  return SingleValue(field, {{"type", "integer"}, {"minimum", least}, {"maximum", most}},
                     [=](const YamlValue& value) { return value.Integer(least, most, unit); });
}

// The field is an enum or a bool that holds the word's index, or with `first` 1, a bool that the first word sets.
KeyValue WordValue(auto field, const Strings& words, size_t first = 0) {
  const auto store = [=](const YamlValue& value, Contract& contract) -> Status {
    field(contract) = static_cast<std::decay_t<decltype(field(contract))>>(TRY(value.Choice(words)) ^ first);
    return {};
  };
  const auto write = [=](const Contract& contract) { return words.at(static_cast<size_t>(field(contract)) ^ first); };
  return {{{"enum", words}}, store, write};
}

// For every key added since the first release, so that a contract that does not use it keeps its JSON and its digest.
inline KeyValue OmittedByDefault(const KeyValue& value) { return {value.schema, value.read, value.write, true}; }

}  // namespace cellcheck
