#include "core/os/descendants.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/fd.h"
#include "core/os/process_table.h"
#include "core/os/text.h"

namespace cellcheck {

Status KillDescendantsBy(Deadline deadline) {
  while (true) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0 && !Passed(deadline)) continue;
    if (reaped < 0 && errno == ECHILD) return {};
    Strings left;
    Fd last;
    for (const pid_t pid : ListProcesses().value_or(std::vector<pid_t>{})) {
      if (!IsOurChild(pid)) continue;
      kill(pid, SIGKILL);
      left.push_back(std::to_string(pid));
      last = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    }
    if (Passed(deadline)) return Fail("some processes did not end after SIGKILL: " + Join(left, ", "));
    // Briefly, since each one that ends may leave us orphans to kill.
    WaitReadable(last.Get(), std::min(deadline, After(10ms)));
  }
}

}  // namespace cellcheck
