// Wildcards that let a job reach names which anyone can register, by the Public Suffix List.
#pragma once

#include <optional>
#include <string>

namespace cellcheck {

struct PublicSuffix {
  std::string name;
  // A registry's, such as co.uk. The others are hosting services', such as github.io, and their list changes often.
  bool of_registry = false;
};

// For an entry of allowed_domains: the suffix that it is a wildcard over, or else one that lies below it.
std::optional<PublicSuffix> PublicSuffixCoveredBy(const std::string& domain);

}  // namespace cellcheck
