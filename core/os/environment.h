// Environment variables: our own, and lists of NAME=value for children.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/os/text.h"

namespace cellcheck {

Strings CurrentEnvironment();
// Unset and empty are the same.
std::optional<std::string> GetVariable(const char* name);

// $HOME, or "/" without it.
std::string CallersHome();

std::string VariableName(std::string_view entry);
std::optional<std::string> FindVariable(const Strings& environment, std::string_view name);
void SetVariable(Strings& environment, std::string_view name, std::string_view value);
// Each entry is NAME=value.
void SetVariables(Strings& environment, const Strings& entries);
void UnsetVariable(Strings& environment, std::string_view name);

// By its last words, as in GITHUB_TOKEN or AWS_SECRET_ACCESS_KEY. Not GPG_KEY, which images set to a public key's id.
bool LooksLikeSecretName(std::string_view name);

}  // namespace cellcheck
