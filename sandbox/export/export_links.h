// Which symbolic links may leave a cell whose contract has no allowlist.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace cellcheck {

// The host as it will be after the export. All paths are absolute.
struct LinkSurroundings {
  std::string output;
  // The target, if there will be a link at this path.
  std::function<std::optional<std::string>(const std::string&)> target_at;
  // Whether the contract keeps this path from the job.
  std::function<bool(const std::string&)> is_denied;
};

// Whether following the link at `path` stays inside the output and clear of denied paths, or ends at one of the
// system's programs, as a virtual environment's `bin/python` does.
bool LinkIsHarmless(const std::string& path, const LinkSurroundings& around);

}  // namespace cellcheck
