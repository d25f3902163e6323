#pragma once

#include <string>

#include "core/model/report.h"

namespace cellcheck {

// Flat suites, one for each group of each run. It has a failure or an error exactly when the exit status is not 0.
std::string RunsToJunit(Runs runs);

}  // namespace cellcheck
