// `cellcheck doctor --driver`: each verb is called, and held against the protocol.
#pragma once

#include "adapters/driver/driven_cell.h"

namespace cellcheck {

// It stops at the first verb that the later ones need, and leaves its cells to the service's list.
void ExamineDriver(const DriverService& service, const CellRequest& request, int cancel, const TellStep& tell);

}  // namespace cellcheck
