// What the formats that are made of JSON share. Only their sources include this, as it is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cellcheck {

using Json = nlohmann::ordered_json;

// Indented as if it stood `depth` levels down, or on one line if `depth` is negative. Strings are made printable,
// and what a CI log would obey is spelled with escapes.
std::string JsonText(Json value, int depth = -1);

}  // namespace cellcheck
