#pragma once

#include <string_view>

namespace cellcheck {

// page.css and page.js.
std::string_view PageStyle();
std::string_view PageScript();

}  // namespace cellcheck
