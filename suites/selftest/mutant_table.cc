#include "suites/selftest/mutant_table.h"

#include "adapters/builtin/backend.h"
#include "core/os/files.h"

namespace cellcheck {

Mutants AllMutants() {
  return WithControls(Joined({OverStrictMutants(), AccountMutants(), HostFileMutants(), GuardedPathMutants(),
                              SecretMutants(), SocketMutants(), ProcessMutants(), CredentialMutants(),
                              PlaceholderMutants(), NetworkMutants(), InventoryMutants(), PrivilegeMutants(),
                              SystemCallMutants(), LimitMutants(), StateMutants(), ExportMutants(), ImageMutants()}));
}

Result<int> RunMutantHelper(const Strings& arguments) {
  for (const Mutant& mutant : AllMutants()) {
    if (arguments.size() < 2 || mutant.name != arguments[0]) continue;
    MutantCell cell(TRY(ParsePolicy(TRY(ReadFile(arguments[1])))));
    if (mutant.edit) mutant.edit(cell);
    return RunRecordedCell(cell, cell.steps);
  }
  return Fail("the helper needs a mutant's name and a policy file");
}

}  // namespace cellcheck
