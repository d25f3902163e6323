#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cellcheck {

// The text of each file in named/, by its name.
std::map<std::string, std::string_view> NamedSuites();

}  // namespace cellcheck
