#include "core/os/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

struct SpawnFault {
  const char* step;  // A literal, so the same address in the parent.
  int code;
};

// False if they cannot be listed. Without opendir, which allocates.
bool CloseListedDescriptors(unsigned first, unsigned last) {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return false;
  alignas(dirent64) std::array<char, 4096> entries{};
  ssize_t size = 0;
  while ((size = getdents64(folder, entries.data(), entries.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      const int64_t fd = ParseInteger(entry->d_name).value_or(-1);
      if (fd >= first && fd <= last && fd != folder) close(static_cast<int>(fd));
      at += entry->d_reclen;
    }
  }
  close(folder);
  return size == 0;
}

// Trying every number comes last: behind a userspace kernel that takes seconds.
void CloseRange(unsigned first, unsigned last) {
  if (first > last || syscall(SYS_close_range, first, last, 0) == 0 || CloseListedDescriptors(first, last)) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t fd = first; fd <= last && fd < limit.rlim_max; ++fd) close(static_cast<int>(fd));
}

bool RaiseAmbientCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  for (auto& set : sets) set.inheritable = set.permitted;
  if (syscall(SYS_capset, &header, sets.data()) != 0) return false;
  for (unsigned bit = 0; bit < 64; ++bit) {
    const bool held = (sets[bit / 32].permitted >> (bit % 32) & 1) != 0;
    if (held && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0) != 0) return false;
  }
  return true;
}

// All that the child of Spawn needs, prepared beforehand: it may only make signal-safe calls, and may not allocate.
struct PreparedSpawn {
  std::string program;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::vector<std::pair<Fd, int>> moves;
  std::vector<int> kept;
};

// Returns the step that failed.
const char* BecomeProgram(const PreparedSpawn& prepared, const Command& command, const SpawnOptions& options) {
  ResetSignals();
  if (setsid() < 0) return "starting a session for";
  if (options.terminal >= 0 && ioctl(options.terminal, TIOCSCTTY, 0) != 0) return "giving a terminal to";
  if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) return "entering the working folder of";
  if (options.keep_capabilities && geteuid() != 0 && !RaiseAmbientCapabilities()) return "passing capabilities to";
  for (const auto& [from, to] : prepared.moves) {
    if (dup2(from.Get(), to) < 0) return "passing descriptors to";
  }
  CloseAllBut(prepared.kept);
  execve(prepared.program.c_str(), prepared.argv.data(), prepared.environment.data());
  return "starting";
}

// The child borrows our memory until its exec. A copy would cost this process a page fault for each page that it then
// writes, which adds up to more than a cell's start.
Result<Child> StartProgram(const PreparedSpawn& prepared, const Command& command, const SpawnOptions& options,
                           int faults) {
  // None of our handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // NOLINTBEGIN(clang-analyzer-*, bugprone-unsafe-functions): posix_spawn cannot pass on a terminal or capabilities
  const pid_t pid = vfork();
  if (pid == 0) {
    const SpawnFault fault{BecomeProgram(prepared, command, options), errno};
    _exit(write(faults, &fault, sizeof fault) < 0 ? 126 : 127);
  }
  // NOLINTEND(clang-analyzer-*, bugprone-unsafe-functions)
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid < 0 ? FailWithCode(code, "forking") : Child::Adopt(pid);
}

Result<Fd> DuplicateAbove(int fd, int least) { return Own(fcntl(fd, F_DUPFD_CLOEXEC, least), "copying a descriptor"); }

}  // namespace

std::vector<char*> PointersTo(const Strings& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void ResetSignals() {
  for (int number = 1; number < NSIG; ++number) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void CloseAllBut(const std::vector<int>& sorted_kept) {
  unsigned first = 0;
  for (const int kept : sorted_kept) {
    if (kept > 0) CloseRange(first, static_cast<unsigned>(kept) - 1);
    first = static_cast<unsigned>(kept) + 1;
  }
  CloseRange(first, ~0U);
}

ExitStatus ExitStatus::FromWaitStatus(int status) {
  return WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)} : ExitStatus{WEXITSTATUS(status), 0};
}

std::string ExitStatus::Describe() const {
  if (signal == 0) return "exit status " + std::to_string(code);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("signal SIG") + name : "signal " + std::to_string(signal);
}

Result<Child> Child::Adopt(pid_t pid) {
  Child child;
  child.pid_ = pid;
  child.pidfd_ = TRY(Own(syscall(SYS_pidfd_open, pid, 0), "watching a child (cellcheck needs Linux 5.8 or later)"));
  return child;
}

Child& Child::operator=(Child&& other) noexcept {
  if (this != &other) {
    End();
    pid_ = std::exchange(other.pid_, -1);
    pidfd_ = std::move(other.pidfd_);
  }
  return *this;
}

std::optional<ExitStatus> Child::Wait(Deadline deadline) {
  if (pid_ < 0 || !WaitReadable(pidfd_.Get(), deadline)) return std::nullopt;
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT)) != 0)
    return ExitStatus{255, 0};
  return info.si_code == CLD_EXITED ? ExitStatus{info.si_status, 0} : ExitStatus{0, info.si_status};
}

void Child::Signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Child::Kill() const {
  if (pid_ <= 0) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
}

void Child::Release() {
  pid_ = -1;
  pidfd_.Close();
}

void Child::End() {
  if (pid_ <= 0) return;
  if (!pidfd_ || !WaitReadable(pidfd_.Get(), Clock::now())) Kill();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  pid_ = -1;
}

Result<Child> Fork(const std::function<int()>& body) {
  const pid_t pid = fork();
  if (pid < 0) return FailErrno("forking");
  if (pid == 0) _exit(body());
  return Child::Adopt(pid);
}

void Workers::Start(const std::function<Result<std::string>()>& body, const Done& done) {
  Result<Fd> answer = FileInMemory();
  if (!answer) return done(Failure(answer.error()));
  Result<Child> process = Fork([&, parent = getpid()] {
    // Its own janitor then cleans up.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return 1;
    const Result<std::string> text = body();
    return WriteAll(answer->Get(), text ? *text : text.error().message) && text ? 0 : 1;
  });
  if (!process) return done(Failure(process.error()));
  running_.push_back({std::move(*answer), std::move(*process), done});
}

void Workers::Await(int also) {
  std::vector<pollfd> watched{{also, POLLIN, 0}};
  for (const Worker& worker : running_) watched.push_back({worker.process.ExitFd(), POLLIN, 0});
  poll(watched.data(), watched.size(), -1);
  running_.remove_if([](Worker& worker) {
    const std::optional<ExitStatus> status = worker.process.Wait(Clock::now());
    if (!status) return false;
    const Result<std::string> text = ReadBack(worker.answer.Get(), size_t{1} << 30);
    const bool explained = status->signal == 0 && text && !text->empty();
    worker.done(status->Succeeded() ? text : Fail(explained ? *text : "the run ended with " + status->Describe()));
    return true;
  });
}

void Workers::Signal(int signal) const {
  for (const Worker& worker : running_) worker.process.Signal(signal);
}

Result<Child> Spawn(const Command& command, const SpawnOptions& options) {
  if (command.argv.empty()) return Fail("the command is empty", EINVAL);
  const Strings environment = command.environment ? *command.environment : CurrentEnvironment();
  PreparedSpawn prepared{TRY(FindProgram(command.argv[0])), PointersTo(command.argv), PointersTo(environment), {}, {}};

  const Fd null = TRY(Open("/dev/null", O_RDWR));
  std::vector<std::pair<int, int>> wanted{{options.in, 0}, {options.out, 1}, {options.err, 2}};
  wanted.insert(wanted.end(), options.descriptors.begin(), options.descriptors.end());
  for (const auto& [from, to] : wanted) prepared.kept.push_back(to);
  // Every source first moves above every destination, so that no move overwrites a later source.
  const int above = *std::max_element(prepared.kept.begin(), prepared.kept.end()) + 1;
  for (const auto& [from, to] : wanted) {
    prepared.moves.emplace_back(TRY(DuplicateAbove(from < 0 ? null.Get() : from, above)), to);
  }
  Pipe faults = TRY(MakePipe());
  faults.write = TRY(DuplicateAbove(faults.write.Get(), above));
  prepared.kept.push_back(faults.write.Get());
  std::sort(prepared.kept.begin(), prepared.kept.end());

  Child child = TRY(StartProgram(prepared, command, options, faults.write.Get()));
  faults.write.Close();
  const std::string reported = TRY(ReadSome(faults.read.Get(), sizeof(SpawnFault)));
  if (reported.size() != sizeof(SpawnFault)) return child;
  SpawnFault fault{};
  std::memcpy(&fault, reported.data(), sizeof fault);
  return FailWithCode(fault.code, fault.step, command.argv[0]);
}

Status ReplaceDescriptors(int in, int out, int err, std::vector<int> kept) {
  {
    const Fd null = TRY(Open("/dev/null", O_RDWR));
    std::vector<Fd> sources;
    for (const int fd : {in, out, err}) sources.push_back(TRY(DuplicateAbove(fd < 0 ? null.Get() : fd, 3)));
    for (int fd = 0; fd < 3; ++fd) {
      if (dup2(sources[static_cast<size_t>(fd)].Get(), fd) < 0) return FailErrno("replacing stdio");
      kept.push_back(fd);
    }
  }
  std::erase_if(kept, [](int fd) { return fd < 0; });
  std::sort(kept.begin(), kept.end());
  CloseAllBut(kept);
  return {};
}

Result<Captured> Capture(const Command& command, const CaptureOptions& options) {
  constexpr size_t kMostOutput = size_t{16} << 20;
  const Fd input = TRY(FileInMemory(options.input));
  Pipe out = TRY(MakePipe());
  Pipe err = TRY(MakePipe());
  Child child = TRY(Spawn(command, {.in = input.Get(),
                                    .out = out.write.Get(),
                                    .err = err.write.Get(),
                                    .keep_capabilities = options.keep_capabilities}));
  out.write.Close();
  err.write.Close();

  Captured captured;
  Tail errors(8192);
  const Deadline deadline = After(options.timeout);
  std::array<pollfd, 3> watched{
      {{out.read.Get(), POLLIN, 0}, {err.read.Get(), POLLIN, 0}, {child.ExitFd(), POLLIN, 0}}};
  // After the exit, only what is already in the pipes is read: a daemon may hold them open.
  for (int reads_left = 64; reads_left > 0 && !Passed(deadline);) {
    const bool ended = watched[2].fd < 0;
    const int ready = poll(watched.data(), watched.size(), ended ? 0 : PollTimeout(deadline));
    if (ready < 0) continue;
    if (ended) reads_left = ready == 0 ? 0 : reads_left - 1;
    if (watched[2].revents != 0) watched[2].fd = -1;
    for (size_t i = 0; i < 2; ++i) {
      if (watched[i].revents == 0) continue;
      const std::string bytes = ReadSome(watched[i].fd).value_or("");
      if (bytes.empty()) watched[i].fd = -1;
      if (i == 1) errors.Add(bytes);
      if (i == 0) captured.out.append(bytes, 0, kMostOutput - captured.out.size());
    }
  }
  captured.timed_out = !child.Wait(Clock::now());
  if (captured.timed_out) child.Kill();
  captured.status = child.Wait().value_or(ExitStatus{});
  captured.err = errors.Text();
  return captured;
}

Result<std::string> Output(const Command& command, const CaptureOptions& options) {
  Captured captured = TRY(Capture(command, options));
  if (captured.status.Succeeded()) return std::move(captured.out);
  const std::string how = captured.timed_out ? "timed out" : "ended with " + captured.status.Describe();
  const std::string said = Printable(Trim(captured.err));
  return Fail(ShellJoin(command.argv) + " " + how + (said.empty() ? "" : ": " + said));
}

Result<std::string> FindProgram(const std::string& name) {
  if (Contains(name, "/")) return name;
  // Ordinary users often lack the sbin folders, where runtimes and daemons live.
  const std::string folders = GetVariable("PATH").value_or("/usr/local/bin:/usr/bin:/bin") + ":/usr/sbin:/sbin";
  for (const std::string& folder : Split(folders, ':')) {
    const std::string path = JoinPath(folder, name);
    if (access(path.c_str(), X_OK) == 0 && !IsFolder(path)) return JoinPath(CurrentFolder().value_or(""), path);
  }
  return Fail(name + " was not found in PATH", ENOENT);
}

}  // namespace cellcheck
