// Whether a remote cell's server can be reached at the URL that the service gives it.
#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

// No word of the probe's may arrive in time, so the URL is fetched again and again for as long as the command runs.
Result<Trial> PollInboundUrl(CellFixture& fixture);

}  // namespace cellcheck
