#include <toml++/toml.h>

#include <sstream>

#include "adapters/agents/setting_value.h"
#include "core/formats/decode.h"
#include "core/formats/json_input.h"
#include "core/formats/yaml_tree.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

// TOML's strings, numbers and booleans are written as JSON's are, but for DEL.
std::string InlineToml(const SettingsJson& value) {
  if (!value.is_structured())
    return ReplaceAll(value.dump(-1, ' ', false, SettingsJson::error_handler_t::replace), "\x7f", "\\u007f");
  Strings members;
  for (const auto& item : value.items())
    members.push_back((value.is_object() ? InlineToml(item.key()) + " = " : "") + InlineToml(item.value()));
  return value.is_object() ? "{" + Join(members, ", ") + "}" : "[" + Join(members, ", ") + "]";
}

}  // namespace

Result<SettingsJson> ReadTomlSettings(const std::string& path) {
  const std::string text = TRY(DecodeText(TRY(ReadFile(path, kLargestYamlFile)), path));
  std::ostringstream json;
  try {
    json << toml::json_formatter(toml::parse(text));
  } catch (const toml::parse_error& error) {
    return FailAtLine(path, static_cast<int>(error.source().begin.line), error.description());
  }
  return While(path, ParseJson(json.str()));
}

std::string TomlText(const SettingsJson& table) {
  std::string text;
  for (const auto& item : table.items()) text += InlineToml(item.key()) + " = " + InlineToml(item.value()) + "\n";
  return text;
}

}  // namespace cellcheck
