#include "core/os/apparmor.h"

#include <string>

#include "core/os/files.h"
#include "core/os/process_table.h"

namespace cellcheck {
namespace {

// The first PID namespace has a fixed number. From any other, some of the machine's processes are out of sight.
bool SeesEveryProcess() { return ReadLink("/proc/self/ns/pid").value_or("") == "pid:[4026531836]"; }

Result<bool> ConfinesAnyProcess(const std::string& profile) {
  for (const pid_t pid : TRY(ListProcesses())) {
    for (const char* file : {"attr/apparmor/current", "attr/current"}) {
      if (Contains(ReadSmallFile(ProcessFile(pid, file)).value_or(""), profile)) return true;
    }
  }
  return false;
}

}  // namespace

Result<Strings> LoadedEngineProfiles() {
  Strings names;
  // Each line is "NAME (MODE)".
  for (const std::string& line : Split(TRY(ReadFile("/sys/kernel/security/apparmor/profiles")), '\n')) {
    const std::string name = line.substr(0, line.rfind(" ("));
    if (name == "docker-default" || name.starts_with("containers-default-")) names.push_back(name);
  }
  return names;
}

Status UnloadUnusedEngineProfiles(const Strings& keep) {
  if (!SeesEveryProcess()) return {};
  for (const std::string& name : TRY(LoadedEngineProfiles())) {
    if (Has(keep, name) || TRY(ConfinesAnyProcess(name))) continue;
    const Status unloaded = WriteControlFile("/sys/kernel/security/apparmor/.remove", name);
    // Another run may have been quicker.
    if (!unloaded && !SaysAbsent(unloaded.error())) return While("unloading the AppArmor profile " + name, unloaded);
  }
  return {};
}

}  // namespace cellcheck
