// The runs on a cluster's nodes, as one column for each outcome.
#pragma once

#include <vector>

#include "core/model/report.h"

namespace cellcheck {

// Each run is that of one node, after the gate. The usual outcome comes first, and each other has a note on how it
// differs. Items and evidence are those of a group's first node, with the items that only the others found.
std::vector<Report> GroupEqualNodes(std::vector<Report> runs);

}  // namespace cellcheck
