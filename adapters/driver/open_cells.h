// The cells that a driver may have and has not destroyed, on disk, so that they are destroyed however the run ends.
#pragma once

#include <functional>
#include <string>

#include "adapters/driver/driver_protocol.h"

namespace cellcheck {

class OpenCells {
 public:
  OpenCells(Driver driver, std::string folder) : driver_(std::move(driver)), folder_(std::move(folder)) {}

  // The cell is listed before `make` is called, and again with the handle that it gives.
  Status Enter(DriverCell& cell, const std::function<Status()>& make) const;
  // Nothing, if it is not listed. It stays listed if that fails.
  Status Destroy(const DriverCell& cell) const;
  // A line for each that remains.
  Strings DestroyAll() const;

 private:
  std::string FileOf(const DriverCell& cell) const;

  Driver driver_;
  std::string folder_;
};

}  // namespace cellcheck
