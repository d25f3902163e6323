// A run whose only result is the inventory of one cell, for `inspect` and `init --observe`.
#pragma once

#include "cli/run_request.h"
#include "core/model/inventory.h"

namespace cellcheck {

// The flags that name a sandbox. The launcher is left to the caller.
std::vector<Flag> InspectionFlags(RunRequest& request);

// Only bad input is an error. If the cell gave no inventory, it says why on stderr and returns none.
Result<std::optional<Inventory>> InspectCell(RunRequest request);

}  // namespace cellcheck
