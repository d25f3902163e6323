// Works out what the job did to its copies, and how much of that the export filter admits. It changes nothing.
#pragma once

#include "sandbox/cell/volume.h"
#include "sandbox/export/export_destinations.h"
#include "sandbox/export/host_changes.h"

namespace cellcheck {

struct ExportPlan {
  HostChanges changes;
  // The job's files that the allowlist does not name, by the contract's way of writing paths.
  TreeSnapshot undeclared;
};

// Refusals are noted in `outcome`.
Result<ExportPlan> PlanExport(const Policy& policy, const Steps& steps, const Volume& volume,
                              const ExportDestinations& destinations, JobOutcome& outcome);

}  // namespace cellcheck
