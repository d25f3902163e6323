#pragma once

#include <string>
#include <string_view>

#include "core/os/result.h"

namespace cellcheck {

// A text file as editors save it (UTF-8, -16 or -32, with or without a byte order mark, any line ends), as UTF-8 with
// plain newlines. Errors read "FILE:LINE: what is wrong".
Result<std::string> DecodeText(std::string_view bytes, const std::string& file_name);

}  // namespace cellcheck
