// What the export checks share. Their witness is the workspace, as the launcher and --collect left it.
#pragma once

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

Result<Record> OutputsRequest(const CellFixture& fixture, const OutputFiles& files);
Expectation IfFiltered(const Contract& contract, bool possible, const char* why_impossible);
const ContractPath* FirstWorkspaceInput(const Contract& contract);
Witness AnyRemains(const CellFixture& fixture, Strings paths);

void AddExportKindChecks(const Circumstances& given, Checks& checks);

}  // namespace cellcheck
