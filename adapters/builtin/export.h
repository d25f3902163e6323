// Copies what the export filter admits from the volume to the host.
#pragma once

#include <map>

#include "adapters/builtin/volume.h"

namespace cellcheck {

// The host's folder for each base that has a copy. They are opened before the job starts, so it cannot swap them.
using ExportFolders = std::map<ContractPath::Base, Fd>;
Result<ExportFolders> OpenExportFolders(const Policy& policy);

// Only what the job made or changed. Where a copy goes back to the place that it came from, so do removals.
Status ExportVolume(const Policy& policy, const Volume& volume, const ExportFolders& folders, JobOutcome& outcome);

}  // namespace cellcheck
