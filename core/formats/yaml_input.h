// Strict reading of the YAML or JSON files that users write: contracts, suites, waivers.
// Every error reads "FILE:LINE: KEY: what is wrong; a suggestion".
//
//   const YamlMap top = TRY(TRY(ReadYaml(path)).Map({"version", "name", "paths"}));
//   TRY(top.CheckVersion(1));
//   const std::string name = TRY(TRY(top.Require("name")).Text());
//   for (const YamlValue& item : TRY(top.List("paths"))) ...
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/yaml_tree.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

class YamlMap;

// A value and its place. Null stands for an empty list or map, and is an error for any other type.
class YamlValue {
 public:
  YamlValue(const YamlNode::Child& root, const std::string& file_name);

  bool IsNull() const { return node_->kind == YamlNode::Kind::kNull; }
  bool IsText() const { return node_->kind == YamlNode::Kind::kText; }
  bool IsQuoted() const { return node_->quoted; }
  bool IsList() const { return node_->kind == YamlNode::Kind::kList; }
  bool IsMap() const { return node_->kind == YamlNode::Kind::kMap; }

  const std::string& File() const { return *file_; }
  int Line() const { return line_; }
  // Its key in the map that holds it.
  const std::string& Key() const { return key_; }
  // The keys that lead to it, as in "network.mode". A list's items have the list's name.
  const std::string& Name() const { return name_; }
  // This value with the names below it starting afresh.
  YamlValue AsRoot() const;

  Failure Wrong(std::string_view what) const;

  // Any scalar, as written. It may be empty.
  Result<std::string> AnyText() const;
  // Not blank.
  Result<std::string> Text() const;
  // true, yes or on; false, no or off; in any case, quoted or not.
  Result<bool> Flag() const;
  // A whole decimal number, quoted or not. `unit` is for messages, as in "seconds".
  Result<int64_t> Integer(int64_t least, int64_t most, std::string_view unit = "") const;
  // The index of the word, in any case.
  Result<size_t> Choice(const Strings& words) const;

  Result<std::vector<YamlValue>> List() const;
  Result<Strings> Texts() const;
  // A map with free keys, in the file's order.
  Result<std::vector<YamlValue>> Entries() const;
  // A map with these keys only. `elsewhere` has the names of the file's other keys, to tell where a stray one belongs.
  Result<YamlMap> Map(const Strings& keys, const Strings& elsewhere = {}) const;
  // For files of other programs, whose other keys are not ours to judge. Empty unless this is a map with that key.
  std::optional<YamlValue> Find(std::string_view key) const;

 private:
  YamlValue At(const YamlNode::Child& child) const;
  Failure Expected(std::string_view what, std::string_view advice = "") const;

  std::shared_ptr<const YamlNode> node_;
  std::shared_ptr<const std::string> file_;
  int line_;
  std::string key_;
  std::string name_;
};

// A map whose keys have been checked. Each getter gives its default when the key is absent.
class YamlMap {
 public:
  explicit YamlMap(YamlValue value) : value_(std::move(value)) {}

  const YamlValue& Value() const { return value_; }
  std::optional<YamlValue> Find(std::string_view key) const { return value_.Find(key); }
  Result<YamlValue> Require(std::string_view key) const;

  Result<std::string> Text(std::string_view key, const std::string& otherwise = "") const;
  Result<bool> Flag(std::string_view key, bool otherwise) const;
  Result<std::optional<int64_t>> Integer(std::string_view key, int64_t least, int64_t most,
                                         std::string_view unit = "") const;
  // The first word is the default.
  Result<size_t> Choice(std::string_view key, const Strings& words) const;
  Result<std::vector<YamlValue>> List(std::string_view key) const;
  Result<Strings> Texts(std::string_view key) const;
  // The key `version` is absent or this.
  Status CheckVersion(int supported) const;

 private:
  YamlValue value_;
};

// One document that is not empty, within the limits in core/formats/yaml_tree.h.
Result<YamlValue> ParseYaml(std::string_view bytes, const std::string& file_name);
Result<YamlValue> ReadYaml(const std::string& path);

}  // namespace cellcheck
