// The built-in cell's system call allowlist, in the JSON that OCI runtimes, Docker and Podman all read.
#pragma once

#include <string>

namespace cellcheck {

std::string SeccompProfile();

}  // namespace cellcheck
