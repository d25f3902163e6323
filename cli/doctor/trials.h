// Starts one real cell, to see how far it gets.
#pragma once

#include "adapters/registry.h"
#include "cli/doctor/diagnosis.h"
#include "cli/run_request.h"

namespace cellcheck {

// Without a sealed stage it only looks for the program.
Diagnosis DiagnoseBackend(const BackendSummary& backend, bool stage_works, int interrupt);

// Each step that a launcher must get right, up to the first that it does not. Bad input is an error.
Result<Diagnoses> DiagnoseLauncher(RunRequest request, int interrupt);

}  // namespace cellcheck
