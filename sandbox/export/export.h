// Carries the job's changes from the volume to the host: plans them, looks for reasons not to, and only then commits.
#pragma once

#include <string>
#include <vector>

#include "sandbox/cell/policy.h"
#include "sandbox/cell/volume.h"
#include "sandbox/export/host_changes.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

// Where the volume's copies go on the host, and what was there before the job.
struct ExportDestination {
  // The workspace, or a writable path outside it.
  ContractPath top;
  // With links resolved. Below it none is followed.
  std::string host;
  // Whether the copy goes back to where it came from, so that removals carry over.
  bool in_place = true;
};

struct ExportDestinations {
  std::vector<ExportDestination> list;
  // By absolute path.
  TreeSnapshot seen;
};

// Call it before the copies are made, so that any later change of the host's shows.
ExportDestinations SurveyDestinations(const Policy& policy);

struct ExportPlan {
  HostChanges changes;
  // The job's files that the allowlist does not name, by the contract's way of writing paths.
  TreeSnapshot undeclared;
};

// Works out what the job did to its copies, and how much of that the export filter admits. It changes nothing.
// Refusals are noted in `outcome`.
Result<ExportPlan> PlanExport(const Policy& policy, const Steps& steps, const Volume& volume,
                              const ExportDestinations& destinations, JobOutcome& outcome);

// Refusals and conflicts are noted in `outcome`. Changes that are not applied are saved, if the policy has a place.
Status ExportVolume(const Policy& policy, const Steps& steps, const Volume& volume,
                    const ExportDestinations& destinations, JobOutcome& outcome);

}  // namespace cellcheck
