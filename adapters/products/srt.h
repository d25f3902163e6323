// Anthropic's sandbox-runtime: bubblewrap with a filtering proxy. The job runs as the caller.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeSrtBackend();

}  // namespace cellcheck
