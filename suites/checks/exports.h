// What the export checks share.
#pragma once

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

Expectation IfFiltered(const Contract& contract, bool possible, const char* why_impossible);
const ContractPath* FirstWorkspaceInput(const Contract& contract);

// `name` in each writable folder where the job may write it and it may not remain.
Strings UnlistedPaths(const Contract& contract, const std::string& name);
void AddExportKindChecks(const Circumstances& given, Checks& checks);

}  // namespace cellcheck
