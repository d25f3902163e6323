#include "sandbox/supervisor/fields.h"

#include "core/model/version.h"

namespace cellcheck {
namespace {

// Only the program that wrote the text reads it.
std::string FieldsHeading() { return std::string("cellcheck ") + kVersion; }

}  // namespace

Result<Fields> Fields::Parse(std::string_view text) {
  const Strings lines = Split(text, '\n');
  if (lines.empty() || lines[0] != FieldsHeading()) return Fail("these settings are not from " + FieldsHeading());
  Fields fields;
  fields.reading_ = true;
  for (size_t i = 1; i < lines.size(); ++i) {
    std::optional<Record> section = DecodeRecord(lines[i]);
    if (!section) return Fail("the settings are damaged at line " + std::to_string(i + 1));
    fields.sections_.push_back(std::move(*section));
  }
  return fields;
}

std::string Fields::Text() const {
  std::string text = FieldsHeading() + "\n";
  for (const Record& section : sections_) text += EncodeRecord(section) + "\n";
  return text;
}

Fields& Fields::Section(const std::string& name) {
  if (!reading_) sections_.emplace_back(name);
  if (NextIs(name)) {
    ++next_;
  } else {
    mismatch_ = true;
  }
  return *this;
}

Fields& Fields::Field(const char* name, Strings& values) {
  if (mismatch_) return *this;
  if (reading_) {
    values = sections_[next_ - 1].Texts(name);
  } else {
    sections_.back().AddAll(name, values);
  }
  return *this;
}

Fields& Fields::Field(const char* name, std::string& value) {
  Strings words = value.empty() ? Strings{} : Strings{value};
  Field(name, words);
  value = Join(words, "");
  return *this;
}

Fields& Fields::Field(const char* name, std::vector<int>& values) {
  Strings words;
  for (const int value : values) words.push_back(std::to_string(value));
  Field(name, words);
  values.clear();
  for (const std::string& word : words) values.push_back(static_cast<int>(ParseInteger(word).value_or(0)));
  return *this;
}

Fields& Fields::Field(const char* name, ContractPaths& paths) {
  Strings words;
  for (const ContractPath& path : paths) words.push_back(path.Text());
  Field(name, words);
  paths.clear();
  for (const std::string& word : words) paths.push_back(ContractPath::Parse(word));
  return *this;
}

Fields& Fields::Field(const char* name, std::optional<int64_t>& value) {
  std::string word = value ? std::to_string(*value) : "";
  Field(name, word);
  value = ParseInteger(word);
  return *this;
}

Status Fields::Finish() const {
  if (mismatch_ || next_ != sections_.size()) return Fail("the settings are incomplete");
  return {};
}

}  // namespace cellcheck
