#pragma once

#include <string>

#include "core/model/report.h"

namespace cellcheck {

// SARIF 2.1.0 with the problems only, each at its clause's line in the contract. Accepted ones are marked suppressed.
std::string RunsToSarif(Runs runs);

}  // namespace cellcheck
