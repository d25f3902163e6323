// Docker and Podman: a private engine in a sealed stage, and the machine's own when attached.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeDockerBackend();
std::unique_ptr<Backend> MakePodmanBackend();

}  // namespace cellcheck
