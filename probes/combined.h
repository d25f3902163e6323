// One observation for an attempt that had several parts.
#pragma once

#include <initializer_list>
#include <vector>

#include "probes/operation.h"

namespace cellcheck {

using Observations = std::vector<Observation>;

// The first part with the outcome that comes first in `ranking`, with the tokens and the facts of all the parts.
Observation Combined(const Observations& parts, std::initializer_list<Observation::Outcome> ranking);

}  // namespace cellcheck
