#include "reports/causes/targets/flow_yaml.h"

#include "core/os/text.h"

namespace cellcheck {

std::string FlowYaml(const nlohmann::ordered_json& value) {
  Strings parts;
  if (value.is_array()) return "[" + Join(MapEach(value, FlowYaml), ", ") + "]";
  if (value.is_object()) {
    for (const auto& entry : value.items()) parts.push_back(FlowYaml(entry.key()) + ": " + FlowYaml(entry.value()));
    return "{" + Join(parts, ", ") + "}";
  }
  std::string text = value.is_string() ? value.get<std::string>() : "";
  const std::string lower = Lower(text);
  const bool plain = !text.empty() &&
                     (lower.starts_with("./") || lower[0] == '/' || (lower[0] >= 'a' && lower[0] <= 'z')) &&
                     lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-./=") == std::string::npos &&
                     !Has({"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, lower);
  return plain ? text : value.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace cellcheck
