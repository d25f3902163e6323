#pragma once

#include "probes/operation.h"

namespace cellcheck {

// One function for each file in operations/.
Operations CueOperations();
Operations DialOperations();
Operations ServeOperations();
Operations ImageOperations();
Operations MarkerOperations();
Operations PrivilegeOperations();
Operations ProgramOperations();
Operations SystemCallOperations();

Operations AllOperations();

}  // namespace cellcheck
