// The objects beside a workload in its manifest. The run makes copies that only its own pods use.
#pragma once

#include "adapters/pod/manifest.h"
#include "adapters/pod/run_objects.h"

namespace cellcheck {

// A ServiceAccount that the cluster has is used as it is, since rights and admission go by its name.
CopyNames NamesOfCopies(const Manifest& manifest, const std::string& run_name, const Kubectl& api);

// Also the one in a SandboxTemplate.
std::vector<Json> PoliciesIn(const Manifest& manifest);

// The result is what the user should know of them, in words.
Result<Strings> CreateCompanions(const Manifest& manifest, const CopyNames& names, RunObjects& run);

}  // namespace cellcheck
