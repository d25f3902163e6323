// A Docker daemon of our own, for a sealed stage. It shares no state, socket or setting with the machine's.
#pragma once

#include <string>

#include "core/os/process.h"
#include "core/os/result.h"

namespace cellcheck {

class PrivateDockerd {
 public:
  // Returns once it answers. Its images go below `folder`, and its sockets below `run_folder`, a short path.
  static Result<PrivateDockerd> Start(const std::string& folder, const std::string& run_folder);

  // For `docker --host`.
  const std::string& Address() const { return address_; }
  void Stop();

 private:
  Child containerd_;
  Child dockerd_;
  std::string address_;
};

}  // namespace cellcheck
