// Adapters whose work needs a process of its own run it as `cellcheck internal NAME ARG...`. Not a public interface.
#pragma once

#include <string>

#include "core/os/text.h"

namespace cellcheck {

// The helper's exit status.
int RunHelper(const std::string& name, const Strings& arguments);

}  // namespace cellcheck
