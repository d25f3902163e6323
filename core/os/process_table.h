// The processes that /proc shows: in a sealed stage its own, attached the machine's.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct NamedProcess {
  pid_t pid = 0;
  std::string name;
};

std::string ProcessFile(pid_t pid, const char* name);
// Empty for a process that has ended, or that a /proc with `hidepid` keeps from us as another user's.
Result<std::string> ReadProcessFile(pid_t pid, const char* name, size_t most = 65536);
// The words after "NAME:" in the text of /proc/PID/status. None if it has no such line.
Strings StatusField(std::string_view status, std::string_view name);
// 0 for a process that has ended or has no parent in sight.
Result<pid_t> ParentOfProcess(pid_t pid);
Result<std::vector<pid_t>> ListProcesses();
// The live ones whose name (comm) starts with `prefix`. Zombies are left out.
Result<std::vector<NamedProcess>> FindProcessesNamed(const std::string& prefix);
bool IsOurChild(pid_t pid);

}  // namespace cellcheck
