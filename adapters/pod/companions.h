// The objects beside a workload in its manifest. The run makes copies that only its own pods use.
#pragma once

#include <map>

#include "adapters/pod/manifest.h"
#include "adapters/pod/run_objects.h"

namespace cellcheck {

// The name of the copy of each "KIND/NAME" that a Pod refers to by its name.
std::map<std::string, std::string> NamesOfCopies(const Manifest& manifest, const std::string& run_name);

// Also the one in a SandboxTemplate.
std::vector<Json> PoliciesIn(const Manifest& manifest);

// The result is what the user should know of them, in words.
Result<Strings> CreateCompanions(const Manifest& manifest, RunObjects& run);

}  // namespace cellcheck
