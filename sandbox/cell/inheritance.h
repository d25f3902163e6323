// Keeps the caller's environment, descriptors, terminal and keys out of the cell.
#pragma once

#include <vector>

#include "sandbox/cell/policy.h"

namespace cellcheck {

// From this process's own environment.
Strings JobEnvironment(const Policy::Inheritance& inheritance);

// The descriptors that this process was given and the policy passes on. Ask before opening others.
std::vector<int> PassedDescriptors(const Policy::Inheritance& inheritance);

// For the cell's init, which is a copy of the caller: leaves its terminal and keys, and wipes the environment and
// command line that /proc would show.
Status PartFromCaller(const Policy::Inheritance& inheritance);

}  // namespace cellcheck
