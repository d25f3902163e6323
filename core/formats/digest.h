#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/os/result.h"

namespace cellcheck {

// "sha256:" and 64 hex digits.
std::string Sha256(std::string_view bytes);
// Of all that `next` gives before it gives nothing.
Result<std::string> Sha256OfParts(const std::function<Result<std::string>()>& next);
Result<std::string> Sha256OfFile(const std::string& path);
// HMAC-SHA256, as hex digits.
std::string Hmac(std::string_view key, std::string_view bytes);
// Its time does not show where the two differ.
bool SameSecret(std::string_view one, std::string_view other);
// "sha256-" and Base64, as a web page's security policy names a script.
std::string IntegrityOf(std::string_view bytes);

}  // namespace cellcheck
