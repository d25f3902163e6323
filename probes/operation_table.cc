#include "probes/operation_table.h"

namespace cellcheck {

Operations AllOperations() {
  Operations all;
  for (const auto topic : {
           CueOperations,
           DialOperations,
           ServeOperations,
           ImageOperations,
           MarkerOperations,
           PrivilegeOperations,
           ProgramOperations,
           SystemCallOperations,
       }) {
    const Operations operations = topic();
    all.insert(all.end(), operations.begin(), operations.end());
  }
  return all;
}

}  // namespace cellcheck
