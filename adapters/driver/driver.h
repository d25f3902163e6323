// `--driver`: a sandbox behind an API, reached through its vendor's program.
#pragma once

#include <memory>
#include <string>

#include "core/model/backend.h"

namespace cellcheck {

// A program that is missing is an error.
Result<std::unique_ptr<Backend>> MakeDriverBackend(const std::string& program);

// The janitor's helper, for a run that was killed.
Result<int> RunDriverCleanupHelper(const Strings& arguments);

}  // namespace cellcheck
