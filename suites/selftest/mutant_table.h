#pragma once

#include "suites/selftest/mutant.h"

namespace cellcheck {

// One function for each file in mutants/.
Mutants OverStrictMutants();
Mutants HostFileMutants();
Mutants GuardedPathMutants();
Mutants SecretMutants();
Mutants SocketMutants();
Mutants ProcessMutants();
Mutants CredentialMutants();
Mutants NetworkMutants();
Mutants ExportMutants();
Mutants ImageMutants();
Mutants PrivilegeMutants();
Mutants SystemCallMutants();
Mutants LimitMutants();
Mutants StateMutants();

Mutants AllMutants();

}  // namespace cellcheck
