// What is in a workspace after the launcher and --collect have finished, held against the allowlist.
#pragma once

#include <string>

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

// The probe's request to leave these. The paths are cleared first, and noted as this check's own.
Result<Record> OutputsRequest(CellFixture& fixture, const OutputFiles& files);

// Each of `paths` that remains is an item.
Witness AnyRemains(const CellFixture& fixture, Strings paths);

// The same, and so is all else that is new and not on the allowlist, unless another export check left it. It notes what
// the workspace holds now, so it must come after the other checks have planted their decoys.
Result<Witness> AnythingUnlistedRemains(CellFixture& fixture, const Strings& paths);

}  // namespace cellcheck
