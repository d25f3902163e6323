#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

// No sandbox: the command runs as the caller.
std::unique_ptr<Backend> MakeNoneBackend();

// The same for controls, which also get the stage's own capabilities: what a control shows must not depend on who
// called cellcheck.
std::unique_ptr<Backend> MakeControlBackend();

}  // namespace cellcheck
