#pragma once

#include "selftest/mutant.h"

namespace cellcheck {

// One function for each file in mutants/.
Mutants ExportMutants();
Mutants ImageMutants();
Mutants PrivilegeMutants();
Mutants SystemCallMutants();
Mutants LimitMutants();
Mutants StateMutants();

Mutants AllMutants();

}  // namespace cellcheck
