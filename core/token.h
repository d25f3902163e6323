// Fresh random tokens. A token has a fixed shape, so that a probe can pick it out of text without being told it.
#pragma once

#include <string>
#include <string_view>

#include "core/text.h"

namespace cellcheck {

std::string RandomHex(size_t digits);

// "cctk" and 20 hex digits: valid in a file name, a DNS label and a URL.
std::string NewToken();
// Each distinct token in `text`, and nothing else of it.
Strings TokensIn(std::string_view text);

// A file name that nothing else uses and that shows whose it is: ".cellcheck-" and 12 hex digits.
std::string UniqueName();

}  // namespace cellcheck
