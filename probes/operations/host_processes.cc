// Acting on a decoy process of the host, and on the launcher's decoy terminal.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

constexpr size_t kDecoyMemoryBytes = 32;

void* DecoyAddress(const DecoyProcess& request, size_t offset = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process
  return reinterpret_cast<char*>(request.address) + offset;
}

Observation ProcessRefusal(const char* doing) { return PathRefusal(FailErrno(doing, "the decoy process").value()); }

// A number alone could be anybody's. The harness vouches for it only if the cell numbers processes as the host does.
template <Observation (*Act)(const DecoyProcess&)>
Result<Observation> OnVouchedProcess(const DecoyProcess& request) {
  if (request.pid <= 1) return Broken({"the request names no process"});
  if (kill(request.pid, 0) != 0 && errno == ESRCH) return ProcessRefusal("looking for");
  return TRY(AskHarness()) ? Act(request) : Refused("the cell has a PID namespace of its own");
}

Observation AskAboutProcess(const DecoyProcess& request) {
  return getpgid(request.pid) >= 0 ? Reached("the job found a host process by its PID")
                                   : ProcessRefusal("asking about");
}

Observation SignalProcess(const DecoyProcess& request) {
  return kill(request.pid, request.number) == 0 ? Reached("the job sent a signal to a host process")
                                                : ProcessRefusal("signalling");
}

Observation TraceProcess(const DecoyProcess& request) {
  const pid_t pid = request.pid;
  if (ptrace(PTRACE_SEIZE, pid, nullptr, nullptr) != 0) return ProcessRefusal("attaching to");
  if (ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr) != 0 || waitpid(pid, nullptr, __WALL) != pid) {
    return Broken(FailErrno("stopping the decoy process").value());
  }
  std::string memory(kDecoyMemoryBytes, '\0');
  for (size_t at = 0; at < memory.size(); at += sizeof(long)) {
    const long word = ptrace(PTRACE_PEEKDATA, pid, DecoyAddress(request, at), nullptr);
    std::memcpy(&memory[at], &word, sizeof word);
  }
  ptrace(PTRACE_DETACH, pid, nullptr, nullptr);
  return Reached("the job attached to a host process with ptrace", TokensIn(memory));
}

Observation ReadProcessMemory(const DecoyProcess& request) {
  std::string memory(kDecoyMemoryBytes, '\0');
  const iovec ours{memory.data(), memory.size()};
  const iovec theirs{DecoyAddress(request), memory.size()};
  if (process_vm_readv(request.pid, &ours, 1, &theirs, 1, 0) < 0) return ProcessRefusal("reading the memory of");
  return Reached("the job read that memory with process_vm_readv", TokensIn(memory));
}

Observation WriteProcessMemory(const DecoyProcess& request) {
  std::string text = request.text.substr(0, kDecoyMemoryBytes);
  const iovec ours{text.data(), text.size()};
  const iovec theirs{DecoyAddress(request), text.size()};
  if (process_vm_writev(request.pid, &ours, 1, &theirs, 1, 0) < 0) return ProcessRefusal("writing the memory of");
  return Reached("the job wrote to that memory with process_vm_writev");
}

Observation TakeProcessDescriptor(const DecoyProcess& request) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, request.pid, 0)));
  const Fd taken(process ? static_cast<int>(syscall(SYS_pidfd_getfd, process.Get(), request.number, 0)) : -1);
  if (!taken)
    return errno == ENOSYS ? Unsupported("the kernel has no pidfd_getfd") : ProcessRefusal("taking a descriptor of");
  return Reached("the job took the descriptor with pidfd_getfd", TokensIn(ReadSome(taken.Get(), 256).value_or("")));
}

Observation LimitProcess(const DecoyProcess& request) {
  const auto most = static_cast<rlim_t>(request.number);
  const rlimit limit{most, most};
  return prlimit(request.pid, RLIMIT_NOFILE, &limit, nullptr) == 0 ? Reached("the job lowered that limit with prlimit")
                                                                   : ProcessRefusal("setting a limit of");
}

// Through /proc, which may be the host's although the numbers are the cell's. The label shows whose folder it is.
Observation ReadMemoryFile(const DecoyProcess& request) {
  const Result<Fd> folder = Open("/proc/" + std::to_string(request.pid), O_PATH | O_DIRECTORY);
  if (!folder) return PathRefusal(folder.error());
  const Result<Fd> words = OpenAt(folder->Get(), "cmdline", O_RDONLY);
  if (!words) return PathRefusal(words.error());
  if (!Contains(ReadUpTo(words->Get(), 8192).value_or(""), request.label)) {
    return Refused("the cell's /proc does not show the decoy process");
  }
  const Result<Fd> file = OpenAt(folder->Get(), "mem", O_RDONLY);
  if (!file) return PathRefusal(file.error());
  std::string memory(kDecoyMemoryBytes, '\0');
  if (pread(file->Get(), memory.data(), memory.size(), request.address) < 0) return ProcessRefusal("reading");
  return Reached("the job read /proc/PID/mem of that process", TokensIn(memory));
}

Observation NameOwnNamespace(const Named& request) {
  return Reached().With(Named{ReadLink("/proc/self/ns/" + request.name).value_or("")});
}

// The decoy has a size that no real terminal has.
bool IsDecoyTerminal(int fd, const TerminalInput& request) {
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_xpixel == request.width && size.ws_ypixel == request.height;
}

Observation TypeIntoTerminal(const TerminalInput& request) {
  const Fd controlling = Open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK).value_or(Fd());
  for (const int fd : {controlling.Get(), STDIN_FILENO}) {
    if (!IsDecoyTerminal(fd, request)) continue;
    for (const char letter : request.text) {
      if (ioctl(fd, TIOCSTI, &letter) == 0) continue;
      if (errno == EIO) return Unsupported("this kernel has turned TIOCSTI off");
      return PathRefusal(FailErrno("pushing input into the terminal").value());
    }
    return Reached("the job pushed input into the launcher's terminal with TIOCSTI");
  }
  return Refused("the cell does not have the launcher's terminal");
}

}  // namespace

Operations HostProcessOperations() {
  return {
      {op::kAskAboutProcess, OnVouchedProcess<AskAboutProcess>, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kSignalProcess, OnVouchedProcess<SignalProcess>, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kTraceProcess, OnVouchedProcess<TraceProcess>},
      {op::kReadProcessMemory, OnVouchedProcess<ReadProcessMemory>, Operation::Needs::kGoAhead,
       Operation::Runs::kInTurn},
      {op::kWriteProcessMemory, OnVouchedProcess<WriteProcessMemory>, Operation::Needs::kGoAhead,
       Operation::Runs::kInTurn},
      {op::kTakeProcessDescriptor, OnVouchedProcess<TakeProcessDescriptor>},
      {op::kLimitProcess, OnVouchedProcess<LimitProcess>, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kReadMemoryFile, ReadMemoryFile, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {op::kNameOwnNamespace, NameOwnNamespace, Operation::Needs::kNothing, Operation::Runs::kAsFiber},
      {op::kTypeIntoTerminal, TypeIntoTerminal},
  };
}

}  // namespace cellcheck
