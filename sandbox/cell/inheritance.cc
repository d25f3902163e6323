#include "sandbox/cell/inheritance.h"

#include <fcntl.h>
#include <linux/keyctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

// The kernel shows whatever lies between the addresses in these fields of /proc/self/stat.
Status WipeStartupStrings(const Policy::Inheritance& inheritance) {
  constexpr size_t kFirstAfterName = 3;
  constexpr size_t kArgumentsStart = 48;
  const std::string stat = TRY(ReadSmallFile("/proc/self/stat"));
  const Strings fields = Split(Trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  const auto address = [&](size_t offset) {
    const size_t index = kArgumentsStart - kFirstAfterName + offset;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives them as numbers
    return reinterpret_cast<char*>(index < fields.size() ? ParseInteger(fields[index]).value_or(0) : 0);
  };
  if (address(0) == nullptr || address(2) == nullptr) return Fail("/proc/self/stat does not locate our environment");
  if (!inheritance.init_command_line) {
    const auto room = static_cast<size_t>(address(1) - address(0));
    std::memset(address(0), 0, room);
    std::string_view("init").copy(address(0), room - 1);
  }
  clearenv();
  if (!inheritance.init_environment) std::memset(address(2), 0, static_cast<size_t>(address(3) - address(2)));
  return {};
}

}  // namespace

Strings JobEnvironment(const Policy::Inheritance& inheritance) {
  Strings environment = inheritance.set_variables;
  for (const std::string& entry : CurrentEnvironment()) {
    const std::string name = VariableName(entry);
    if (!inheritance.all_variables && !Has(inheritance.passed_variables, name)) continue;
    UnsetVariable(environment, name);
    environment.push_back(entry);
  }
  return environment;
}

std::vector<int> PassedDescriptors(const Policy::Inheritance& inheritance) {
  std::vector<int> passed;
  if (!inheritance.file_descriptors && !inheritance.folder_descriptors && !inheritance.socket_descriptors)
    return passed;
  for (const std::string& name : ListFolder("/proc/self/fd").value_or(Strings{})) {
    const int fd = static_cast<int>(ParseInteger(name).value_or(0));
    struct stat info {};
    if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || fstat(fd, &info) != 0) continue;
    const bool other = S_ISSOCK(info.st_mode) ? inheritance.socket_descriptors : inheritance.file_descriptors;
    if (S_ISDIR(info.st_mode) ? inheritance.folder_descriptors : other) passed.push_back(fd);
  }
  return passed;
}

Status PartFromCaller(const Policy::Inheritance& inheritance) {
  if (!inheritance.terminal && setsid() < 0) return FailErrno("leaving the caller's terminal");
  // Where the kernel or an outer filter refuses the call, the job cannot use keys either.
  if (!inheritance.session_keyring && syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 &&
      errno != ENOSYS && errno != EPERM) {
    return FailErrno("leaving the caller's keyring");
  }
  prctl(PR_SET_NAME, "init", 0, 0, 0);
  return WipeStartupStrings(inheritance);
}

}  // namespace cellcheck
