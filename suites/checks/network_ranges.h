#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

// The checks of network.allowed_cidrs.
void AddAddressRangeChecks(const Contract& contract, Checks& checks);

}  // namespace cellcheck
