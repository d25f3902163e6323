// The cells that a driver may have and has not destroyed, on disk, so that they are destroyed however the run ends.
#pragma once

#include <string>

#include "adapters/driver/driver_protocol.h"

namespace cellcheck {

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

}  // namespace cellcheck
