// Carries plain structs to a helper process as text. One description of the fields serves both directions.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "core/contract/contract.h"
#include "core/os/result.h"
#include "core/wire/typed.h"

namespace cellcheck {

class Fields {
 public:
  // For writing.
  Fields() = default;
  // For reading what Text gave.
  static Result<Fields> Parse(std::string_view text);
  // A line for each section.
  std::string Text() const;

  // The fields that follow belong to this section.
  Fields& Section(const std::string& name);

  template <typename T>
  void Sections(const std::string& name, std::vector<T>& items, void (*describe)(Fields&, T&)) {
    for (size_t i = 0; reading_ ? NextIs(name) : i < items.size(); ++i) {
      if (reading_) items.resize(i + 1);
      describe(Section(name), items[i]);
    }
  }

  Fields& Field(const char* name, ContractPaths& paths);

  // Any member that CELLCHECK_FIELDS could list.
  template <typename T>
  Fields& Field(const char* name, T& value) {
    // A flag that is off is written too, since people read this text.
    using Written = std::conditional_t<std::is_same_v<T, bool>, int, T>;
    if (!mismatch_ && !reading_) fields::Put<Written>(sections_.back(), name, value);
    if (!mismatch_ && reading_) fields::Take(sections_[next_ - 1], name, value = T{});
    return *this;
  }

  // Whether the text held exactly the sections that were asked for.
  Status Finish() const;

 private:
  bool NextIs(const std::string& name) const { return next_ < sections_.size() && sections_[next_].type == name; }

  bool reading_ = false;
  bool mismatch_ = false;
  std::vector<Record> sections_;
  size_t next_ = 0;
};

}  // namespace cellcheck
