#include "core/contract/image_reference.h"

namespace cellcheck {

ImageReference ImageReference::Parse(std::string_view text) {
  // With no `@`, this is the whole text.
  const size_t start = text.rfind('@') + 1;
  if (!IsDigest(text.substr(start))) return {std::string(text), ""};
  return {std::string(start == 0 ? text : text.substr(0, start - 1)), std::string(text.substr(start))};
}

bool IsDigest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.starts_with(kPrefix) && text.size() == kPrefix.size() + 64 &&
         text.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

}  // namespace cellcheck
