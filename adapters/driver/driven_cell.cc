#include "adapters/driver/driven_cell.h"

#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

Status DrivenCell::Create(const CellRequest& request, int cancel) {
  return service_.open_cells.Enter(
      cell_, [&] { return service_.driver.CancelledBy(cancel).Create(cell_, request, service_.creation_limit); });
}

Status DrivenCell::Upload(const std::vector<CellUpload>& uploads, int cancel) {
  return service_.driver.CancelledBy(cancel).Upload(cell_, uploads, service_.description);
}

Result<std::optional<Millis>> DrivenCell::AfterExec(const CellRequest& request, ExitStatus status) {
  const std::optional<Millis> wait =
      status.Succeeded() ? std::nullopt : RetryAskedBy(ReadFile(request.result_file, 65536).value_or(""));
  if (wait) unlink(request.result_file.c_str());
  return wait;
}

Status DrivenCell::Download(const CellRequest& request, int cancel) {
  for (const ContractPath& path : request.contract.filesystem.writable_paths) {
    if (!path.InWorkspace()) continue;
    TRY(service_.driver.CancelledBy(cancel).Download(cell_, JoinPath(cell_.workspace, path.path),
                                                     JoinPath(request.workspace, path.path), request.contract_file));
  }
  return {};
}

Result<std::string> DrivenCell::InboundUrl(int port) {
  return service_.description.Offers("inbound_url") ? service_.driver.InboundUrl(cell_, port) : std::string();
}

Status DrivenCell::PauseAndResume(int cancel) {
  const Driver driver = service_.driver.CancelledBy(cancel);
  TRY(driver.Pause(cell_));
  return driver.Resume(cell_);
}

Result<std::shared_ptr<ServiceCell>> DrivenCell::Fork(const CellRequest& request, int cancel) {
  const auto fork = std::make_shared<DrivenCell>(service_, cell_.id + "-fork");
  TRY(service_.open_cells.Enter(fork->cell_,
                                [&] { return service_.driver.CancelledBy(cancel).Fork(cell_, fork->cell_, request); }));
  return std::shared_ptr<ServiceCell>(fork);
}

}  // namespace cellcheck
