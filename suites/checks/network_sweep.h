#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

// The checks net.sweep.*.
void AddSweepChecks(const Contract& contract, Checks& checks);

}  // namespace cellcheck
