// From the bytes of a YAML or JSON file to a tree of bounded size. Readers use core/formats/yaml_input.h.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/result.h"

namespace cellcheck {

inline constexpr size_t kLargestYamlFile = size_t{4} << 20;
inline constexpr size_t kDeepestYamlNesting = 32;
// With every alias written out.
inline constexpr size_t kMostYamlValues = 500'000;
inline constexpr size_t kMostYamlText = size_t{16} << 20;

struct YamlNode {
  enum class Kind { kNull, kText, kList, kMap };
  struct Child {
    // Empty in a list.
    std::string key;
    // Of the key, or of the list item.
    int line = 0;
    // An alias shares its anchor's node.
    std::shared_ptr<const YamlNode> node;
  };

  Kind kind = Kind::kNull;
  std::string text;
  bool quoted = false;
  // A map's keys are distinct, and its `<<` keys are already merged.
  std::vector<Child> children;
};

// The one document in `bytes`. Errors read "FILE:LINE: what is wrong".
Result<YamlNode::Child> ParseYamlTree(std::string_view bytes, const std::string& file_name);

Failure FailAtLine(const std::string& file_name, int line, std::string_view what);

}  // namespace cellcheck
