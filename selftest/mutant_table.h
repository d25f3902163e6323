#pragma once

#include "selftest/mutant.h"

namespace cellcheck {

// One function for each file in mutants/.
Mutants ExportMutants();
Mutants LimitMutants();
Mutants StateMutants();

Mutants AllMutants();

}  // namespace cellcheck
