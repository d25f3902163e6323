// What happens in a fresh stage before the first cell.
#pragma once

#include "suites/engine/run_context.h"

namespace cellcheck {

// Starts the decoys that last as long as the stage, runs the user's --stage-setup, and verifies the seal.
Status SetUpStage(RunContext& run);

// Prepares the backend, verifies the seal again, and fills in `run.backend`.
Status PrepareBackend(RunContext& run, Backend& backend, const BackendContext& context);

// Room for the limit checks to go a little past each of the contract's limits, with other cells beside them.
FuseSize FuseSizeFor(const Contract& contract, const RunSettings& settings, const BackendTraits& backend);

}  // namespace cellcheck
