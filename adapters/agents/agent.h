// `--agent`: a coding agent's sandbox, with the user's own settings.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeAgentBackend(const BackendChoice& choice);

}  // namespace cellcheck
