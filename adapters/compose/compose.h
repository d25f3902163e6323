// `--wrap` for a `docker compose run` line.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

bool IsComposeLine(const Strings& words);

Result<std::unique_ptr<Backend>> MakeComposeBackend(const BackendChoice& choice);

}  // namespace cellcheck
