// One command in a cell behind an API, with all that comes before and after it.
#pragma once

#include "adapters/api/service_cell.h"

namespace cellcheck {

// `fresh` is not used if the request continues another cell.
Result<std::unique_ptr<Cell>> StartApiCell(std::shared_ptr<ServiceCell> fresh, const CellRequest& request);

struct QuietCommand {
  ExitStatus status;
  std::string out;
  std::string err;
};

// The request's command, with its output kept instead of passed on.
Result<QuietCommand> ExecQuietly(ServiceCell& cell, CellRequest request, int cancel);

// Whether the cell still runs the request's command, the probe, after a few seconds in which to finish dying.
Result<bool> RunsWhenDestroyed(ServiceCell& cell, const CellRequest& request, int cancel);

}  // namespace cellcheck
