// `--pod`: a Kubernetes workload on the caller's cluster. docs/kubernetes.md describes it for users.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

// A manifest that cannot be read is an error.
Result<std::unique_ptr<Backend>> MakePodBackend(PodChoice choice);

}  // namespace cellcheck
