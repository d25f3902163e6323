// Reading JSON that others wrote, in time that is linear in its size. Use this in place of the library's parser, which
// takes quadratic time on a long list of objects if it has a callback, and on an ordered object with many keys.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// Sees each value once it is whole, with the keys that lead to it; "" stands for an item of a list. A value for which
// it returns true is left out of the document, so that a large one is never held as a tree.
using JsonTaker = std::function<bool(const Strings& path, const nlohmann::ordered_json& value)>;

// Nesting deeper than 32 is an error, and so is an object with more than 1024 keys.
Result<nlohmann::ordered_json> ParseJson(std::string_view text, const JsonTaker& take = {});

}  // namespace cellcheck
