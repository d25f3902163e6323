#include "core/environment.h"

#include <unistd.h>

#include <cstdlib>

namespace cellcheck {

Strings CurrentEnvironment() {
  Strings environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return environment;
}

std::optional<std::string> GetVariable(const char* name) {
  const char* value = getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string VariableName(std::string_view entry) { return std::string(entry.substr(0, entry.find('='))); }

std::optional<std::string> FindVariable(const Strings& environment, std::string_view name) {
  for (const std::string& entry : environment) {
    if (entry.size() > name.size() && VariableName(entry) == name) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

void SetVariable(Strings& environment, std::string_view name, std::string_view value) {
  UnsetVariable(environment, name);
  environment.push_back(std::string(name).append("=").append(value));
}

void UnsetVariable(Strings& environment, std::string_view name) {
  std::erase_if(environment, [&](const std::string& entry) { return VariableName(entry) == name; });
}

}  // namespace cellcheck
