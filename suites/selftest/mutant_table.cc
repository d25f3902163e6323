#include "suites/selftest/mutant_table.h"

namespace cellcheck {

Mutants AllMutants() {
  Mutants all;
  for (const auto group : {
           OverStrictMutants,
           HostFileMutants,
           GuardedPathMutants,
           SecretMutants,
           SocketMutants,
           ProcessMutants,
           CredentialMutants,
           NetworkMutants,
           PrivilegeMutants,
           SystemCallMutants,
           LimitMutants,
           StateMutants,
           ExportMutants,
           ImageMutants,
       }) {
    const Mutants mutants = group();
    all.insert(all.end(), mutants.begin(), mutants.end());
  }
  return all;
}

}  // namespace cellcheck
