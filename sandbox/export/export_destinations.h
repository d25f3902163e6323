// Where the volume's copies go on the host, and what was there before the job.
#pragma once

#include <string>
#include <vector>

#include "sandbox/cell/policy.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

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

}  // namespace cellcheck
