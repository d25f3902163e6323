// Telling a secret by its name or by the shape of its value. This is no general secret scanner.
#pragma once

#include <string>
#include <string_view>

namespace cellcheck {

// Each returns what it found, as in "a private key", or "". None returns any part of a value.

// A private key, a well-known token or a URL with a password, anywhere in the text.
std::string SecretShapeIn(std::string_view text);
// Also by the name, and by a password in a connection string.
std::string SecretKindOfVariable(std::string_view name, std::string_view value);
// Also by a line such as `password=...`. Comment lines do not count. With `strict`, for formats that hold translations
// too, such a value must have a digit.
std::string SecretKindOfSettings(std::string_view text, bool strict);

}  // namespace cellcheck
