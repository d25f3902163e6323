#pragma once

#include "probes/operation.h"

namespace cellcheck {

// One function for each file in operations/.
Operations CallbackOperations();
Operations CredentialOperations();
Operations DialOperations();
Operations ServeOperations();
Operations SweepOperations();
Operations FileChangeOperations();
Operations HostIpcOperations();
Operations HostProcessOperations();
Operations InventoryOperations();
Operations MarkerOperations();
Operations PermittedAccountOperations();
Operations PermittedFileOperations();
Operations PermittedNeedOperations();
Operations PermittedStreamOperations();
Operations PermittedWorkOperations();
Operations PrivilegeOperations();
Operations ProgramOperations();
Operations StepOperations();
Operations SecretOperations();
Operations SecretSearchOperations();
Operations DescriptorOperations();
Operations SystemCallOperations();
Operations UnixSocketOperations();
Operations LeftoverOperations();
Operations MemoryUseOperations();
Operations OutputOperations();
Operations ProcessUseOperations();
Operations SpaceUseOperations();
Operations TimeUseOperations();

Operations AllOperations();

}  // namespace cellcheck
