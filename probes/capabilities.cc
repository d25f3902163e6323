#include "probes/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/os/files.h"

namespace cellcheck {

Result<uint64_t> ReadCapabilities(const std::string& set) {
  if (set == "bounding" || set == "ambient") {
    uint64_t held = 0;
    for (unsigned long bit = 0; bit < 64; ++bit) {
      const int has = set == "bounding" ? prctl(PR_CAPBSET_READ, bit, 0, 0, 0)
                                        : prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, bit, 0, 0);
      // Past the kernel's last capability, or on a kernel with no ambient set.
      if (has < 0 && errno == EINVAL) break;
      if (has < 0) return FailErrno("reading the capability set", set);
      held |= static_cast<uint64_t>(has) << bit;
    }
    return held;
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> halves{};
  if (syscall(SYS_capget, &header, halves.data()) != 0) return FailErrno("reading the capability set", set);
  auto member = &__user_cap_data_struct::effective;
  if (set == "permitted") member = &__user_cap_data_struct::permitted;
  if (set == "inheritable") member = &__user_cap_data_struct::inheritable;
  return uint64_t{halves[1].*member} << 32 | halves[0].*member;
}

bool HoldsOverMachine(int capability) {
  if ((ReadCapabilities("effective").value_or(~uint64_t{0}) >> capability & 1) == 0) return false;
  const Result<std::string> map = ReadSmallFile("/proc/self/uid_map");
  return !map || Split(Trim(*map), ' ') == Strings{"0", "0", "4294967295"};
}

}  // namespace cellcheck
