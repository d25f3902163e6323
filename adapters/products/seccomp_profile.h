// The built-in cell's system call allowlist, in the JSON that OCI runtimes, Docker and Podman all read.
#pragma once

#include <string>

#include "core/contract/contract.h"

namespace cellcheck {

std::string SeccompProfile();

// Nothing else in a container keeps the job from making a user namespace, with every capability in it.
inline bool NeedsSeccompProfile(const Contract& contract) {
  return contract.isolation.syscalls || contract.isolation.privileges;
}

}  // namespace cellcheck
