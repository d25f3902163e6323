// One sandbox behind an API, as the calls that it takes. Each gives up once its `cancel` descriptor is readable.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/backend.h"

namespace cellcheck {

struct CellUpload {
  std::string source;
  std::string destination;
  bool writable = false;
};

class ServiceCell {
 public:
  virtual ~ServiceCell() = default;

  virtual Status Create(const CellRequest& request, int cancel) = 0;
  // Its path in the cell, once that is created.
  virtual std::string Workspace() const = 0;
  // In order.
  virtual Status Upload(const std::vector<CellUpload>& uploads, int cancel) = 0;
  // The job's streams are the request's, and its exit status is the child's.
  virtual Result<Child> Exec(const CellRequest& request) = 0;
  // After a command that ended with this status: how long to wait before it is tried again, if it never began. It
  // fails if something other than the job or its limits ended it.
  virtual Result<std::optional<Millis>> AfterExec(const CellRequest& request, ExitStatus status) = 0;
  // Brings back to the request's workspace what the job exports.
  virtual Status Download(const CellRequest& request, int cancel) = 0;
  // Also after a Create that failed. A second call does nothing.
  virtual Status Destroy() = 0;
  // Whether the service still answers about a destroyed cell, so that a refused command is its doing.
  virtual Status ConfirmDestroyed() = 0;

  virtual Status Update(const std::string& /*contract_file*/) { return Fail("this backend has no rule updates"); }
  virtual Result<std::string> InboundUrl(int /*port*/) { return std::string(); }
  virtual Status PauseAndResume(int /*cancel*/) { return Fail("this backend cannot pause a cell"); }
  virtual Result<std::shared_ptr<ServiceCell>> Fork(const CellRequest& /*request*/, int /*cancel*/) {
    return Fail("this backend cannot fork a cell");
  }
};

}  // namespace cellcheck
