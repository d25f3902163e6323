#include "core/os/environment.h"

#include <unistd.h>

#include <cstdlib>

#include "core/os/path.h"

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

std::string CallersHome() { return NormalizePath(GetVariable("HOME").value_or("/")); }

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

void SetVariables(Strings& environment, const Strings& entries) {
  for (const std::string& entry : entries)
    SetVariable(environment, VariableName(entry), entry.substr(entry.find('=') + 1));
}

void UnsetVariable(Strings& environment, std::string_view name) {
  std::erase_if(environment, [&](const std::string& entry) { return VariableName(entry) == name; });
}

bool LooksLikeSecretName(std::string_view name) {
  const std::string words = "_" + Lower(std::string(name));
  for (const char* ending : {"_token", "_secret", "_password", "_passwd", "_passphrase", "_apikey", "_api_key",
                             "_secret_key", "_access_key", "_private_key", "_signing_key", "_license_key"}) {
    if (words.ends_with(ending)) return true;
  }
  return false;
}

}  // namespace cellcheck
