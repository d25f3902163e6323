// `--wrap` for a `docker compose run` line.
#pragma once

#include <memory>

#include "adapters/choice.h"
#include "adapters/compose/compose_line.h"
#include "core/model/backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeComposeBackend(const BackendChoice& choice);

}  // namespace cellcheck
