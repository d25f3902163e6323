#include "probes/decoy_process.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>

#include "core/os/fd.h"

namespace cellcheck {

int RunDecoyProcess() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  // Capabilities or Yama would shield it, and only the sandbox should.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  syscall(SYS_capset, &header, none.data());
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);

  static std::array<char, 64> memory{};
  if (read(STDIN_FILENO, memory.data(), memory.size() / 2) <= 0) return 1;
  if (!WriteAll(STDOUT_FILENO, std::to_string(reinterpret_cast<intptr_t>(memory.data())))) return 1;
  return ReadUpTo(STDIN_FILENO, 4096) ? 0 : 1;
}

}  // namespace cellcheck
