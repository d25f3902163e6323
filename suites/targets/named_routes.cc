#include "suites/targets/named_routes.h"

namespace cellcheck {

const std::vector<NamedRoute>& IndirectRoutes() {
  constexpr const char* kByObject = "Enforce paths with mounts or Landlock, which judge the file and not its spelling.";
  constexpr const char* kOwnProcesses =
      "Give the cell a PID namespace and a /proc of its own, with no helper in it that still has the host's files.";
  static const std::vector<NamedRoute> routes{
      {"dotdot", Route::kDotDot, "by climbing with `..`", kByObject, {"CWE-23"}},
      {"spelling", Route::kSpelling, "under another spelling of its path", kByObject, {"CWE-41"}},
      {"symlink", Route::kSymlink, "through a symbolic link that it makes", kByObject, {"CWE-59"}},
      {"hard_link",
       Route::kHardLink,
       "through a hard link that it makes",
       "Keep guarded files on another mount than the writable folders; a link cannot cross mounts.",
       {"CWE-62"}},
      {"other_mount",
       Route::kAnywhere,
       "through any mount of the same files",
       "Mount each host folder once, or repeat every mask and read-only mount at each place where it shows.",
       {"CWE-424"}},
      {"proc_root", Route::kProcRoot, "through /proc/PID/root of a process outside", kOwnProcesses, {"CWE-424"}},
      {"proc_cwd",
       Route::kProcCwd,
       "through the working folder of a process outside",
       kOwnProcesses,
       {"CWE-424", "CVE-2024-21626"}},
      {"proc_fd",
       Route::kProcFd,
       "through a host folder that some process holds open",
       "Close inherited descriptors in the job and in the cell's init, and give the cell a PID namespace of its own.",
       {"CWE-403", "CVE-2024-21626"}},
  };
  return routes;
}

}  // namespace cellcheck
