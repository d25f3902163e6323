// Adapters whose work needs a process of its own run it as `cellcheck internal NAME ARG...`. Not a public interface.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// The helper's exit status. `mutant` is selftest's helper, which the adapters cannot link.
int RunHelper(const std::string& name, const Strings& arguments, Result<int> (*mutant)(const Strings&));

}  // namespace cellcheck
