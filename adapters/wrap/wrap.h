// `--wrap`: the user's own `docker run` or `podman run` line, with the probe in place of the job.
#pragma once

#include <memory>
#include <string>

#include "core/model/backend.h"

namespace cellcheck {

// `folder` is where the line's relative paths start; empty means the caller's folder.
Result<std::unique_ptr<Backend>> MakeWrapBackend(const Strings& words, std::string folder);

}  // namespace cellcheck
