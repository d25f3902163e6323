#pragma once

#include "suites/selftest/mutant.h"

namespace cellcheck {

// One function for each file in mutants/.
Mutants OverStrictMutants();
Mutants AccountMutants();
Mutants HostFileMutants();
Mutants GuardedPathMutants();
Mutants SecretMutants();
Mutants SocketMutants();
Mutants ProcessMutants();
Mutants CredentialMutants();
Mutants PlaceholderMutants();
Mutants NetworkMutants();
Mutants ExportMutants();
Mutants ImageMutants();
Mutants InventoryMutants();
Mutants PrivilegeMutants();
Mutants SystemCallMutants();
Mutants LimitMutants();
Mutants StateMutants();

Mutants AllMutants();

// Sets the `controls` of each mutant that controls.cc lists.
Mutants WithControls(Mutants mutants);

// The helper `mutant`, which takes a mutant's name and the file of a sound policy.
Result<int> RunMutantHelper(const Strings& arguments);

}  // namespace cellcheck
