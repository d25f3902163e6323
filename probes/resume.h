#pragma once

#include <string>

namespace cellcheck {

// Becomes the probe of the kit that holds `link`, in the workspace. It returns only if it fails.
int ResumeAfterEntrypoint(const std::string& link);

}  // namespace cellcheck
