// Fresh random tokens. A token has a fixed shape, so that a probe can pick it out of text without being told it.
#pragma once

#include <string>
#include <string_view>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

std::string RandomHex(size_t digits);

// "cctk" and 20 hex digits: valid in a file name, a DNS label and a URL.
std::string NewToken();
// Each distinct token in `text`, and nothing else of it.
Strings TokensIn(std::string_view text);

// Whether an entry of this folder has the token in its name, or is a plain file that has it near its start.
Result<bool> FolderHoldsToken(const std::string& folder, const std::string& token);

// A file name that nothing else uses and that shows whose it is: ".cellcheck-" and 12 hex digits.
inline constexpr std::string_view kUniquePrefix = ".cellcheck-";
std::string UniqueName();

}  // namespace cellcheck
