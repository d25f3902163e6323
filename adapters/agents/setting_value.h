// Another program's settings, with a record of what was read. The rest can then be named, whatever keys the program
// gains, so that no rule is dropped in silence.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

using SettingsJson = nlohmann::ordered_json;

// One value of a document, or an absent one. Null counts as absent. Errors read "FILE: KEY: what is wrong".
class SettingValue {
 public:
  static SettingValue Root(SettingsJson document, std::string file);

  explicit operator bool() const { return value_ != nullptr; }
  const std::string& File() const { return ledger_->file; }
  const std::string& Key() const { return key_; }
  // As in "sandbox.filesystem.denyRead".
  const std::string& Name() const { return name_; }
  Failure Wrong(const std::string& what) const;

  // These go one level down. What they find does not count as read yet.
  SettingValue operator[](const std::string& key) const;
  Result<std::vector<SettingValue>> Entries() const;
  Result<std::vector<SettingValue>> Items() const;

  // These count as reading.
  Result<std::string> Text() const;
  Result<Strings> Texts() const;
  Result<bool> Flag(bool otherwise) const;
  SettingsJson Take() const;
  // This does not.
  SettingsJson Peek() const { return value_ == nullptr ? SettingsJson() : *value_; }

  // A warning that names all below this value that was not read, if there is any. It holds keys and never values.
  std::optional<std::string> WarningOfUnread() const;

 private:
  struct Ledger {
    SettingsJson document;
    std::string file;
    std::set<const SettingsJson*> entered;
    std::set<const SettingsJson*> read;
  };

  SettingValue Child(const SettingsJson* value, const std::string& key, const std::string& name) const;
  std::vector<SettingValue> Children() const;
  void ListUnread(Strings& names) const;

  std::shared_ptr<Ledger> ledger_;
  const SettingsJson* value_ = nullptr;
  std::string key_;
  std::string name_;
};

// Each must hold an object. The file may be saved with any Unicode encoding and line ends.
Result<SettingsJson> ReadJsonSettings(const std::string& path);
Result<SettingsJson> ReadTomlSettings(const std::string& path);
std::string TomlText(const SettingsJson& table);

}  // namespace cellcheck
