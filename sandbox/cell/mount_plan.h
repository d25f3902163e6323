// From the contract's paths to the list of mounts that make a cell's root.
#pragma once

#include "sandbox/cell/policy.h"

namespace cellcheck {

Result<Policy::Root> PlanRoot(const Contract& contract, const CellPlaces& places, const Policy::Identity& identity);

}  // namespace cellcheck
