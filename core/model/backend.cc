#include "core/model/backend.h"

#include <csignal>

namespace cellcheck {

void ProcessCell::Kill() {
  if (grace_ > 0ms) {
    child_.Signal(SIGTERM);
    child_.Signal(SIGCONT);
    child_.Wait(After(grace_));
  }
  child_.Kill();
  child_.Wait(After(5s));
}

Result<std::unique_ptr<Cell>> StartProcessCell(const CellRequest& request, Command command, Millis grace) {
  if (!command.environment) command.environment = request.environment;
  if (command.folder.empty()) command.folder = request.workspace;
  return std::unique_ptr<Cell>(std::make_unique<ProcessCell>(TRY(Spawn(command, request.spawn)), grace));
}

}  // namespace cellcheck
