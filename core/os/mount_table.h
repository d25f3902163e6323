#pragma once

#include <string>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// One line of /proc/PID/mountinfo.
struct MountEntry {
  int64_t id = 0;
  // "major:minor".
  std::string device;
  // The folder of the file system that is mounted.
  std::string root;
  std::string point;
  Strings options;
  std::string type;
  std::string source;
  Strings super_options;
};

Result<std::vector<MountEntry>> ReadMountTable(const std::string& path = "/proc/self/mountinfo");

}  // namespace cellcheck
