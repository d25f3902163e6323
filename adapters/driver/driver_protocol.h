// The calls to a vendor's driver: `DRIVER VERB`, with one JSON request on stdin. docs/drivers.md is the reference.
#pragma once

#include <optional>
#include <string>

#include "adapters/api/service_cell.h"

namespace cellcheck {

inline constexpr int kDriverProtocolVersion = 1;

struct DriverDescription {
  std::string name;
  std::string version;
  Strings features;
  // The clauses that the driver enforces, since its service does not.
  Strings supplies;
  std::optional<int64_t> start_timeout_seconds;
  std::optional<int64_t> shortest_expiry_seconds;
  std::optional<int64_t> cells_at_once;

  bool Offers(const char* feature) const { return Has(features, feature); }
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

// A call that meets the service's rate limit is made again, after the wait that the driver asks for.
class Driver {
 public:
  // It runs in `folder`, the caller's.
  Driver(std::string program, std::string folder) : program_(std::move(program)), folder_(std::move(folder)) {}

  // The same driver, whose calls fail as soon as this descriptor is readable. Destroy ignores it.
  Driver CancelledBy(int cancel) const;

  Result<DriverDescription> Describe() const;
  // Gives `cell` its handle and its workspace. `limit` is for each attempt.
  Status Create(DriverCell& cell, const CellRequest& request, std::optional<Millis> limit) const;
  // Gives `fork` the same.
  Status Fork(const DriverCell& cell, DriverCell& fork, const CellRequest& request) const;
  // In order, with `upload_many` if the driver has it.
  Status Upload(const DriverCell& cell, const std::vector<CellUpload>& uploads,
                const DriverDescription& description) const;
  // The job's streams are the request's, and its exit status is the driver's.
  Result<Child> Exec(const DriverCell& cell, const CellRequest& request) const;
  Status Download(const DriverCell& cell, const std::string& source, const std::string& destination,
                  const std::string& contract_file) const;
  Status Update(const DriverCell& cell, const std::string& contract_file) const;
  Result<std::string> InboundUrl(const DriverCell& cell, int port) const;
  Status Pause(const DriverCell& cell) const;
  Status Resume(const DriverCell& cell) const;
  Status Destroy(const DriverCell& cell) const;

  // The `create` and `exec` calls, as shell commands.
  Result<std::string> Show(const CellRequest& request) const;

 private:
  struct CallOptions {
    std::optional<Strings> environment;
    std::optional<Millis> limit;
    // How long a cancelled call may still take.
    Millis grace{0};
  };

  Result<std::string> Call(const std::string& verb, const std::string& request, const CallOptions& options) const;
  Result<std::string> Call(const std::string& verb, const std::string& request) const {
    return Call(verb, request, CallOptions{});
  }

  std::string program_;
  std::string folder_;
  int cancel_ = -1;
};

// What the answer to a failed call, or the result record of `exec`, asks for after a rate limit.
std::optional<Millis> RetryAskedBy(const std::string& answer);

}  // namespace cellcheck
