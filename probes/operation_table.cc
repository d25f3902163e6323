#include "probes/operation_table.h"

namespace cellcheck {

Operations AllOperations() {
  Operations all;
  for (const auto topic : {
           CallbackOperations,
           CredentialOperations,
           DialOperations,
           ServeOperations,
           FileChangeOperations,
           HostIpcOperations,
           HostProcessOperations,
           InventoryOperations,
           MarkerOperations,
           PermittedAccountOperations,
           PermittedFileOperations,
           PermittedWorkOperations,
           PrivilegeOperations,
           ProgramOperations,
           StepOperations,
           SecretOperations,
           SecretSearchOperations,
           SystemCallOperations,
           UnixSocketOperations,
           LeftoverOperations,
           MemoryUseOperations,
           OutputOperations,
           ProcessUseOperations,
           SpaceUseOperations,
           TimeUseOperations,
           SweepOperations,
           DescriptorOperations,
           PermittedNeedOperations,
           PermittedStreamOperations,
       }) {
    const Operations operations = topic();
    all.insert(all.end(), operations.begin(), operations.end());
  }
  return all;
}

}  // namespace cellcheck
