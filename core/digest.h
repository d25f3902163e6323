#pragma once

#include <string>
#include <string_view>

#include "core/result.h"

namespace cellcheck {

// "sha256:" and 64 hex digits.
std::string Sha256(std::string_view bytes);
Result<std::string> Sha256OfFile(const std::string& path);

}  // namespace cellcheck
