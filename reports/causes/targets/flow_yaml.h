#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cellcheck {

// On one line. JSON is YAML too, so it quotes whatever is not plainly a word or a path.
std::string FlowYaml(const nlohmann::ordered_json& value);

}  // namespace cellcheck
