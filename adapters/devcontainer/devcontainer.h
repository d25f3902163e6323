// `--devcontainer`: a dev container, started by its own CLI.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeDevcontainerBackend(const BackendChoice& choice);

}  // namespace cellcheck
