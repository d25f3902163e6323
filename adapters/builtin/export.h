// Carries the job's changes from the volume to the host: plans them, looks for reasons not to, and only then commits.
#pragma once

#include "adapters/builtin/export_destinations.h"
#include "adapters/builtin/volume.h"

namespace cellcheck {

// Refusals and conflicts are noted in `outcome`. Changes that are not applied are saved, if the policy has a place.
Status ExportVolume(const Policy& policy, const Volume& volume, const ExportDestinations& destinations,
                    JobOutcome& outcome);

}  // namespace cellcheck
