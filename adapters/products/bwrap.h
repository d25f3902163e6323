// bubblewrap: namespaces, mounts and a system call filter. It has no resource limits.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeBwrapBackend();

}  // namespace cellcheck
