#include "adapters/agents/setting_value.h"

#include <fmt/core.h>

#include <utility>

#include "core/formats/decode.h"
#include "core/formats/json_input.h"
#include "core/formats/yaml_tree.h"
#include "core/os/files.h"

namespace cellcheck {

SettingValue SettingValue::Root(SettingsJson document, std::string file) {
  SettingValue root;
  root.ledger_ = std::make_shared<Ledger>(Ledger{std::move(document), std::move(file)});
  root.value_ = &root.ledger_->document;
  root.ledger_->entered.insert(root.value_);
  return root;
}

Failure SettingValue::Wrong(const std::string& what) const { return Fail(File() + ": " + name_ + ": " + what); }

SettingValue SettingValue::Child(const SettingsJson* value, const std::string& key, const std::string& name) const {
  SettingValue child;
  child.ledger_ = ledger_;
  child.value_ = value == nullptr || value->is_null() ? nullptr : value;
  child.key_ = key;
  child.name_ = name_.empty() || name.starts_with('[') ? name_ + name : name_ + "." + name;
  return child;
}

SettingValue SettingValue::operator[](const std::string& key) const {
  if (value_ == nullptr || !value_->is_object()) return Child(nullptr, key, key);
  ledger_->entered.insert(value_);
  return Child(value_->contains(key) ? &value_->at(key) : nullptr, key, key);
}

std::vector<SettingValue> SettingValue::Children() const {
  std::vector<SettingValue> children;
  if (value_ == nullptr) return children;
  ledger_->entered.insert(value_);
  for (const auto& item : value_->items()) {
    const SettingValue child =
        Child(&item.value(), item.key(), value_->is_array() ? "[" + item.key() + "]" : item.key());
    if (child) children.push_back(child);
  }
  return children;
}

Result<std::vector<SettingValue>> SettingValue::Entries() const {
  if (value_ != nullptr && !value_->is_object()) return Wrong("expected keys with values");
  return Children();
}

Result<std::vector<SettingValue>> SettingValue::Items() const {
  if (value_ != nullptr && !value_->is_array()) return Wrong("expected a list");
  return Children();
}

SettingsJson SettingValue::Take() const {
  ledger_->read.insert(value_);
  return Peek();
}

Result<std::string> SettingValue::Text() const {
  if (value_ == nullptr) return std::string();
  if (!value_->is_string()) return Wrong("expected text");
  return Take().get<std::string>();
}

Result<Strings> SettingValue::Texts() const {
  Strings texts;
  for (const SettingValue& item : TRY(Items())) texts.push_back(TRY(item.Text()));
  return texts;
}

Result<bool> SettingValue::Flag(bool otherwise) const {
  if (value_ == nullptr) return otherwise;
  if (!value_->is_boolean()) return Wrong("expected true or false");
  return Take().get<bool>();
}

void SettingValue::ListUnread(Strings& names) const {
  // $schema and $comment are for editors and readers.
  if (ledger_->read.contains(value_) || key_.starts_with('$') || (value_->is_array() && value_->empty())) return;
  if (!ledger_->entered.contains(value_)) return names.push_back(name_);
  for (const SettingValue& child : Children()) child.ListUnread(names);
}

std::optional<std::string> SettingValue::WarningOfUnread() const {
  Strings names;
  if (value_ != nullptr) ListUnread(names);
  if (names.empty()) return std::nullopt;
  return fmt::format("Not taken over from {}: {}", File(), Join(names, ", "));
}

Result<SettingsJson> ReadJsonSettings(const std::string& path) {
  SettingsJson document = TRY(While(path, ParseJson(TRY(DecodeText(TRY(ReadFile(path, kLargestYamlFile)), path)))));
  if (!document.is_object()) return Fail(path + ": expected a JSON object");
  return document;
}

}  // namespace cellcheck
