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

Fields& Fields::Field(const char* name, ContractPaths& paths) {
  Strings words = MapEach(paths, &ContractPath::Text);
  Field(name, words);
  paths = MapEach(words, ContractPath::Parse);
  return *this;
}

Status Fields::Finish() const {
  if (mismatch_ || next_ != sections_.size()) return Fail("the settings are incomplete");
  return {};
}

}  // namespace cellcheck
