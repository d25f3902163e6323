#pragma once

#include <string>
#include <string_view>

namespace cellcheck {

std::string ToBase64(std::string_view bytes);
// Empty if it is not Base64.
std::string FromBase64(std::string_view text);

}  // namespace cellcheck
