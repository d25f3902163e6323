// The sandbox of OpenAI's Codex CLI, under a permission profile. The job runs as the caller.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeCodexBackend();

}  // namespace cellcheck
