// `--like`: cells with the configuration of an existing container.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeLikeBackend(const BackendChoice& choice);

}  // namespace cellcheck
