// A cell whose calls go to a vendor's driver.
#pragma once

#include "adapters/api/service_cell.h"
#include "adapters/driver/open_cells.h"

namespace cellcheck {

// What the cells of one run share. It outlives them.
struct DriverService {
  Driver driver;
  OpenCells open_cells;
  DriverDescription description;
  // Set in a remote run, whose harness times only the command.
  std::optional<Millis> creation_limit;
};

class DrivenCell : public ServiceCell {
 public:
  DrivenCell(const DriverService& service, std::string id) : service_(service), cell_{.id = std::move(id)} {}

  const DriverCell& Identity() const { return cell_; }

  Status Create(const CellRequest& request, int cancel) override;
  std::string Workspace() const override { return cell_.workspace; }
  Status Upload(const std::vector<CellUpload>& uploads, int cancel) override;
  Result<Child> Exec(const CellRequest& request) override { return service_.driver.Exec(cell_, request); }
  Result<std::optional<Millis>> AfterExec(const CellRequest& request, ExitStatus status) override;
  Status Download(const CellRequest& request, int cancel) override;
  Status Destroy() override { return service_.open_cells.Destroy(cell_); }
  Status ConfirmDestroyed() override { return service_.driver.Destroy(cell_); }
  Status Update(const std::string& contract_file) override { return service_.driver.Update(cell_, contract_file); }
  Result<std::string> InboundUrl(int port) override;
  Status PauseAndResume(int cancel) override;
  Result<std::shared_ptr<ServiceCell>> Fork(const CellRequest& request, int cancel) override;

 private:
  const DriverService& service_;
  DriverCell cell_;
};

}  // namespace cellcheck
