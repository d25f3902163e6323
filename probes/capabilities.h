// The calling process's capabilities, read without /proc, which a cell may lack.
#pragma once

#include <cstdint>
#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// "effective", "permitted", "inheritable", "bounding" or "ambient", as a bit for each capability.
Result<uint64_t> ReadCapabilities(const std::string& set);

// Whether it is effective and counts for the whole machine, as one held in a user namespace does not.
// When that cannot be told, the answer is yes.
bool HoldsOverMachine(int capability);

}  // namespace cellcheck
