// Carries the job's changes from the volume to the host: plans them, looks for reasons not to, and only then commits.
#pragma once

#include "sandbox/cell/volume.h"
#include "sandbox/export/export_destinations.h"

namespace cellcheck {

// Refusals and conflicts are noted in `outcome`. Changes that are not applied are saved, if the policy has a place.
Status ExportVolume(const Policy& policy, const Steps& steps, const Volume& volume,
                    const ExportDestinations& destinations, JobOutcome& outcome);

}  // namespace cellcheck
