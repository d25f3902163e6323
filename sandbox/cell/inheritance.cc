#include "sandbox/cell/inheritance.h"

#include <linux/keyctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

// The kernel shows whatever lies between the addresses in this field of /proc/self/stat and the next.
Result<std::span<char>> WipeStartupStrings(size_t field) {
  constexpr size_t kFirstAfterName = 3;
  const std::string stat = TRY(ReadSmallFile("/proc/self/stat"));
  const Strings fields = Split(Trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  const auto address = [&](size_t offset) {
    const size_t index = field - kFirstAfterName + offset;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives them as numbers
    return reinterpret_cast<char*>(index < fields.size() ? ParseInteger(fields[index]).value_or(0) : 0);
  };
  if (address(0) == nullptr) return Fail("/proc/self/stat does not locate our environment");
  std::fill(address(0), address(1), '\0');
  return std::span(address(0), address(1));
}

}  // namespace

Strings JobEnvironment(const Policy::Inheritance& inheritance) {
  Strings environment = inheritance.set_variables;
  for (const std::string& entry : CurrentEnvironment()) {
    const std::string name = VariableName(entry);
    if (!Has(inheritance.passed_variables, name)) continue;
    UnsetVariable(environment, name);
    environment.push_back(entry);
  }
  return environment;
}

Status LeaveTerminal() { return setsid() < 0 ? FailErrno("leaving the caller's terminal") : Status{}; }

Status LeaveKeyring() {
  // Where the kernel or an outer filter refuses the call, the job cannot use keys either.
  if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) >= 0 || errno == ENOSYS || errno == EPERM) return {};
  return FailErrno("leaving the caller's keyring");
}

Status WipeCommandLine() {
  constexpr size_t kArgumentsStart = 48;
  const std::span<char> room = TRY(WipeStartupStrings(kArgumentsStart));
  std::string_view("init").copy(room.data(), room.size() - 1);
  prctl(PR_SET_NAME, "init", 0, 0, 0);
  return {};
}

Status WipeEnvironment() {
  constexpr size_t kEnvironmentStart = 50;
  TRY(WipeStartupStrings(kEnvironmentStart));
  return {};
}

Status MakeUndumpable() { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 ? Status{} : FailErrno("closing init"); }

}  // namespace cellcheck
