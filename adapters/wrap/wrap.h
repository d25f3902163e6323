// `--wrap`: the user's own `docker run` or `podman run` line, with the probe in place of the job.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeWrapBackend(const BackendChoice& choice);

}  // namespace cellcheck
