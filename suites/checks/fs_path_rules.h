// The checks of globs in denied_paths and protected_paths, and of grants inside denied folders.
#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

void AddPathRuleChecks(const Contract& contract, Checks& checks);

}  // namespace cellcheck
