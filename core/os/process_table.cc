#include "core/os/process_table.h"

#include <unistd.h>

#include <optional>

#include "core/os/files.h"

namespace cellcheck {
namespace {

struct ProcessState {
  std::string name;
  bool zombie = false;
  pid_t parent = 0;
};

// "PID (NAME) STATE PARENT ...", where the name may hold anything.
std::optional<ProcessState> ParseProcessState(const std::string& line) {
  const size_t open = line.find('(');
  const size_t close = line.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const Strings fields = Split(line.substr(close + 1), ' ');
  if (fields.size() < 2) return std::nullopt;
  return ProcessState{line.substr(open + 1, close - open - 1), fields[0] == "Z" || fields[0] == "X",
                      static_cast<pid_t>(ParseInteger(fields[1]).value_or(0))};
}

}  // namespace

std::string ProcessFile(pid_t pid, const char* name) { return "/proc/" + std::to_string(pid) + "/" + name; }

Result<std::string> ReadProcessFile(pid_t pid, const char* name, size_t most) {
  Result<std::string> text = ReadSmallFile(ProcessFile(pid, name), most);
  if (!text && (SaysAbsent(text.error()) || text.error().code == EPERM)) return "";
  return text;
}

Strings StatusField(std::string_view status, std::string_view name) {
  for (const std::string& line : Split(status, '\n')) {
    if (line.starts_with(std::string(name) + ":"))
      return Split(ReplaceAll(line.substr(name.size() + 1), "\t", " "), ' ');
  }
  return {};
}

Result<pid_t> ParentOfProcess(pid_t pid) {
  return ParseProcessState(TRY(ReadProcessFile(pid, "stat", 256))).value_or(ProcessState{}).parent;
}

Result<std::vector<pid_t>> ListProcesses() {
  std::vector<pid_t> pids;
  for (const std::string& name : TRY(ListFolder("/proc"))) {
    if (const std::optional<int64_t> pid = ParseInteger(name)) pids.push_back(static_cast<pid_t>(*pid));
  }
  // We are one ourselves.
  if (pids.empty()) return Fail("/proc lists no process; is procfs mounted there?");
  return pids;
}

Result<std::vector<NamedProcess>> FindProcessesNamed(const std::string& prefix) {
  std::vector<NamedProcess> found;
  for (const pid_t pid : TRY(ListProcesses())) {
    // The kernel has far less to do for this file.
    if (!TRY(ReadProcessFile(pid, "comm", prefix.size())).starts_with(prefix)) continue;
    const std::optional<ProcessState> state = ParseProcessState(TRY(ReadProcessFile(pid, "stat", 256)));
    if (state && !state->zombie && state->name.starts_with(prefix)) found.push_back({pid, state->name});
  }
  return found;
}

bool IsOurChild(pid_t pid) { return ParentOfProcess(pid).value_or(0) == getpid(); }

}  // namespace cellcheck
