// The system call allowlist, as a seccomp program.
#pragma once

#include <sched.h>

#include <string>

#include "core/os/fd.h"
#include "sandbox/cell/policy.h"
#include "sandbox/supervisor/outcome.h"

namespace cellcheck {

inline constexpr uint32_t kEveryNamespace = CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                                            CLONE_NEWUTS | CLONE_NEWCGROUP | CLONE_NEWTIME;

// What ordinary programs need, and nothing that container runtimes refuse by default.
Policy::Syscalls DefaultSyscalls();

// The BPF program's bytes. A refused call fails with EPERM. With `reported`, it first goes to a listener.
Result<std::string> CompileSyscallFilter(const Policy::Syscalls& syscalls, bool reported = false);

// Confines this process. The result is the listener, where the program reports and the kernel allows one.
Result<Fd> LoadSyscallFilter(const std::string& program);

// Refuses one reported call and notes it. False once the cell has no process left.
bool RefuseReportedSyscall(int listener, JobOutcome& outcome);

}  // namespace cellcheck
