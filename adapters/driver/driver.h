// `--driver`: a sandbox behind an API, reached through its vendor's program.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/model/backend.h"

namespace cellcheck {

// The calls to a vendor's driver: `DRIVER VERB`, with one JSON request on stdin. docs/drivers.md is the reference.

inline constexpr int kDriverProtocolVersion = 1;

struct DriverDescription {
  std::string name;
  std::string version;
  bool runs_image = false;
  bool updates_rules = false;
  bool inbound_urls = false;
  std::optional<int64_t> start_timeout_seconds;
  bool raw_streams = false;
};

// One of a driver's cells.
struct DriverCell {
  // Ours, so that it can be destroyed even if `create` never answered.
  std::string id;
  // The driver's own, from `create`.
  std::string handle;
  // The workspace's path in the cell.
  std::string workspace = "/work";
};

// A call that is under way.
struct DriverCall {
  std::string verb;
  Child process;
  Fd answer;
  Fd complaints;

  // Its stdout. It fails as soon as `cancel`, if it is a descriptor, becomes readable.
  Result<std::string> Await(int cancel = -1);
};

class Driver {
 public:
  // It runs in `folder`, the caller's.
  Driver(std::string program, std::string folder) : program_(std::move(program)), folder_(std::move(folder)) {}

  Result<DriverDescription> Describe() const;
  Result<DriverCall> Create(const CellRequest& request) const;
  Result<DriverCall> Upload(const DriverCell& cell, const std::string& source, const std::string& destination,
                            bool writable) const;
  // The job's streams are the request's, and its exit status is the driver's.
  Result<Child> Exec(const DriverCell& cell, const CellRequest& request) const;
  Result<DriverCall> Download(const DriverCell& cell, const std::string& source, const std::string& destination) const;
  Status Update(const DriverCell& cell, const std::string& contract_file) const;
  Result<std::string> InboundUrl(const DriverCell& cell, int port) const;
  Status Destroy(const DriverCell& cell) const;

  // The `create` and `exec` calls, as shell commands.
  Result<std::string> Show(const CellRequest& request) const;

 private:
  Result<DriverCall> Call(const std::string& verb, const std::string& request,
                          const std::optional<Strings>& environment = {}) const;

  std::string program_;
  std::string folder_;
};

// Takes the handle and the workspace from the answer to `create`.
Status ReadCreated(const std::string& answer, DriverCell& cell);

// The cells that a driver may have and has not destroyed, on disk, so that they are destroyed however the run ends.
class OpenCells {
 public:
  OpenCells(Driver driver, std::string folder) : driver_(std::move(driver)), folder_(std::move(folder)) {}

  // Before `create`, and again once the handle is known.
  Status Enter(const DriverCell& cell) const;
  // The cell stays listed if that fails.
  Status Destroy(const DriverCell& cell) const;
  // A line for each that remains.
  Strings DestroyAll() const;

 private:
  Driver driver_;
  std::string folder_;
};

// The janitor's helper, for a run that was killed.
Result<int> RunDriverCleanupHelper(const Strings& arguments);

// A program that is missing is an error.
Result<std::unique_ptr<Backend>> MakeDriverBackend(const std::string& program);

}  // namespace cellcheck
