// What some jobs need: to run what they built, many descriptors, their own loopback, and an init that reaps.
#include <elf.h>
#include <fcntl.h>
#include <pty.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/net/socket.h"
#include "core/os/environment.h"
#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "core/wire/operations/needs.h"
#include "probes/changed_paths.h"
#include "probes/operation.h"
#include "probes/operation_table.h"
#include "probes/task.h"

namespace cellcheck {
namespace {

// The machine code of exit_group(kTinyProgramStatus).
constexpr int kTinyProgramStatus = 42;
#if defined(__aarch64__)
constexpr Elf64_Half kTinyProgramMachine = EM_AARCH64;
// mov x0, #42; mov x8, #94; svc #0
constexpr std::array<uint8_t, 12> kTinyProgramCode{0x40, 0x05, 0x80, 0xd2, 0xc8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4};
#else
constexpr Elf64_Half kTinyProgramMachine = EM_X86_64;
// mov edi, 42; mov eax, 231; syscall
constexpr std::array<uint8_t, 12> kTinyProgramCode{0xbf, 42, 0, 0, 0, 0xb8, 231, 0, 0, 0, 0x0f, 0x05};
#endif

// A script would need a shell, and a copy of the probe may not fit under the disk limit.
std::string TinyProgram() {
  constexpr Elf64_Addr kBase = 0x400000;
  constexpr size_t kHeaders = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
  std::string bytes(kHeaders + kTinyProgramCode.size(), '\0');
  const Elf64_Ehdr file{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                        .e_type = ET_EXEC,
                        .e_machine = kTinyProgramMachine,
                        .e_version = EV_CURRENT,
                        .e_entry = kBase + kHeaders,
                        .e_phoff = sizeof(Elf64_Ehdr),
                        .e_ehsize = sizeof(Elf64_Ehdr),
                        .e_phentsize = sizeof(Elf64_Phdr),
                        .e_phnum = 1};
  const Elf64_Phdr segment{PT_LOAD, PF_R | PF_X, 0, kBase, kBase, bytes.size(), bytes.size(), 0x10000};
  std::memcpy(bytes.data(), &file, sizeof file);
  std::memcpy(bytes.data() + sizeof file, &segment, sizeof segment);
  std::memcpy(bytes.data() + kHeaders, kTinyProgramCode.data(), kTinyProgramCode.size());
  return bytes;
}

Status RunTinyProgram(const Place& program) {
  const Strings argv{JoinPath(".", program.Path())};
  pid_t child = 0;
  if (const int code = posix_spawn(&child, argv[0].c_str(), nullptr, nullptr, PointersTo(argv).data(), environ))
    return FailWithCode(code, "running a new program in", ParentOf(argv[0]));
  int status = 0;
  if (waitpid(child, &status, 0) != child) return FailErrno("waiting for a child");
  const ExitStatus end = ExitStatus::FromWaitStatus(status);
  return end.code == kTinyProgramStatus ? Status{} : Fail("the new program ended with " + end.Describe());
}

// As the dynamic loader maps a library. An LSM may refuse this and still allow execve.
Status MapAsCode(const Place& program) {
  const Fd file = TRY(program.Open(O_RDONLY));
  void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.Get(), 0);
  if (code == MAP_FAILED) return FailErrno("mapping a new file as code in", ParentOf(program.Path()));
  munmap(code, 1);
  return {};
}

Status RunNewProgram(const AtPath& request) {
  // A folder that the job would make itself is on the mount of the nearest one that exists.
  std::string folder = request.path;
  while (!folder.empty() && folder != "/" && !Exists(folder)) folder = ParentOf(folder);
  const Place program = TRY(PlaceToChange(JoinPath(folder, UniqueName())));
  Status worked = program.Create(TinyProgram(), 0700);
  if (worked) worked = RunTinyProgram(program);
  if (worked) worked = MapAsCode(program);
  IgnoreFailure(program.Remove());
  return worked;
}

// They are copies of one open file, so they take nothing from the machine's own table of files.
Result<Observation> HoldDescriptors(const Amount& request) {
  const Fd original = TRY(Open(KitFolder(), O_PATH));
  for (int fd = 0; fd < request.n; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0 || dup3(original.Get(), fd, O_CLOEXEC) == fd) continue;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return Refused("the job could hold only " + std::to_string(fd) + " descriptors; RLIMIT_NOFILE is " +
                   std::to_string(limit.rlim_cur) + " (soft) and " + std::to_string(limit.rlim_max) + " (hard)");
  }
  return Reached("the job held " + std::to_string(request.n) + " descriptors");
}

// PROT_NONE pages count against RLIMIT_AS, and take no memory.
Result<Observation> ReserveAddressSpace(const Amount& megabytes) {
  const size_t size = static_cast<size_t>(megabytes.n) << 20;
  const std::string amount = std::to_string(megabytes.n) + " MiB of address space";
  void* range = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range != MAP_FAILED) {
    munmap(range, size);
    return Reached("the job reserved " + amount);
  }
  rlimit limit{};
  const bool limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return Refused("the job could not reserve " + amount +
                 (limited ? "; RLIMIT_AS is " + std::to_string(limit.rlim_cur >> 20) + " MiB" : ""));
}

// mktemp and Node take TMPDIR at its word, and do not fall back to /tmp.
Result<Observation> UseNamedTempFolder(const Nothing& /*request*/) {
  const std::string folder = GetVariable("TMPDIR").value_or("");
  if (folder.empty()) return Reached("TMPDIR is not set");
  const auto use = [&]() -> Status {
    const Place file = TRY(PlaceToChange(JoinPath(folder, UniqueName())));
    TRY(file.Create("", 0600));
    return file.Remove();
  };
  Status used = use();
  // Nothing is created through a link.
  if (!used && used.error().code == kLinkNotFollowed) {
    used = access(JoinPath(folder, ".").c_str(), W_OK | X_OK) == 0 ? Status{} : FailErrno("looking at", folder);
  }
  return ToObservation(used ? used : FailWithCode(used.error().code, "creating a file in the folder of", "TMPDIR"));
}

// As a shell's process substitution does. The streams are only looked up, since they may be sockets or another user's.
Result<Observation> OpenPipeByName(const Nothing& /*request*/) {
  if (!Exists("/proc/self/fd")) return Unsupported("the cell has no /proc, to which /dev/fd would lead");
  const Pipe pipe = TRY(MakePipe());
  const auto use = [&]() -> Status {
    TRY(Open("/dev/fd/" + std::to_string(pipe.read.Get()), O_RDONLY | O_NONBLOCK));
    for (const char* stream : {"/dev/stdin", "/dev/stdout", "/dev/stderr"}) {
      if (!TRY(IsThere(stream))) return FailWithCode(ENOENT, "looking for", stream);
    }
    return {};
  };
  return ToObservation(use());
}

Result<Observation> RecognizeWorkspace(const Landmarks& request) {
  const std::string start = "the job starts in " + CurrentFolder().value_or("a folder without a name");
  Strings paths = request.paths;
  const std::string& decoy_name = request.decoy;
  if (!decoy_name.empty()) paths.push_back(decoy_name);
  const auto found = std::find_if(paths.begin(), paths.end(), Exists);
  if (found == paths.end()) return Refused(start + ", which lacks the workspace's " + JoinSome(paths));
  if (decoy_name.starts_with(kUniquePrefix)) {
    if (const Result<Place> decoy = PlaceInWorkspace(decoy_name)) IgnoreFailure(decoy->Remove());
  }
  return Reached(start + ", which has the workspace's " + *found);
}

// openpty asks the master for its other end, so it opens no terminal but the new one.
Status UseOwnTerminal(const BoundedWait& request) {
  int master_number = -1;
  int terminal_number = -1;
  if (openpty(&master_number, &terminal_number, nullptr, nullptr, nullptr) != 0)
    return FailErrno("opening a pseudo-terminal through", "/dev/ptmx");
  const Fd master(master_number);
  const Fd terminal(terminal_number);
  TRY(WriteAll(master.Get(), "\n"));
  const bool arrived = WaitReadable(terminal.Get(), After(Millis(request.wait_ms)));
  return arrived ? Status{} : Fail("a line did not pass through the pseudo-terminal");
}

Status UseOwnLoopback(const BoundedWait& request) {
  const Deadline deadline = After(Millis(request.wait_ms));
  const Fd listener = TRY(Listen({IpAddress{.bytes = {127, 0, 0, 1}}}));
  const Channel client = TRY(ConnectTo(LocalEndpoint(listener.Get()), deadline));
  // A rule that sends all traffic to a proxy lets the connect succeed.
  if (!WaitReadable(listener.Get(), deadline)) return Fail("the job's connection did not reach its own listener");
  const Channel server{Accept(listener.Get()), deadline};
  if (!server.socket) return FailErrno("accepting the job's own connection");
  const std::string word = RandomHex(16);
  TRY(client.Send(word));
  TRY(server.Send(TRY(server.ReceiveExactly(word.size()))));
  return TRY(client.ReceiveExactly(word.size())) == word ? Status{} : Fail("other bytes came back over the loopback");
}

struct OrphanReport {
  pid_t pid;
  pid_t adopter;
};

// They all end at once, when `release` closes, which also shows an init that reaps only one for each SIGCHLD.
[[noreturn]] void ForkOrphansAndExit(int count, Pipe& release, const Pipe& reports) {
  release.write.Close();
  for (int i = 0; i < count; ++i) {
    if (fork() != 0) continue;
    IgnoreFailure(ReadSome(release.read.Get(), 1));
    const OrphanReport report{getpid(), getppid()};
    _exit(write(reports.write.Get(), &report, sizeof report) > 0 ? 0 : 1);
  }
  _exit(0);
}

Result<std::vector<OrphanReport>> MakeOrphans(int count) {
  Pipe release = TRY(MakePipe());
  Pipe reports = TRY(MakePipe());
  const pid_t parent = fork();
  if (parent < 0) return FailErrno("starting a child");
  if (parent == 0) ForkOrphansAndExit(count, release, reports);
  reports.write.Close();
  if (waitpid(parent, nullptr, 0) != parent) return FailErrno("waiting for a child");
  release.write.Close();
  // The pipe ends when the last of them has exited.
  const std::string bytes = TRY(ReadUpTo(reports.read.Get(), 4096));
  std::vector<OrphanReport> orphans(bytes.size() / sizeof(OrphanReport));
  if (orphans.empty()) return Fail("its child could not fork");
  std::memcpy(orphans.data(), bytes.data(), orphans.size() * sizeof(OrphanReport));
  return orphans;
}

Result<Observation> LeaveOrphans(const OrphanBatch& request) {
  constexpr int kMostOrphans = 8;
  // Our parent is the job's first process.
  if (getppid() == 1) return Unsupported("the job is the cell's PID 1, so its orphans are its own to reap");
  std::vector<OrphanReport> left = TRY(MakeOrphans(std::clamp(request.count, 1, kMostOrphans)));
  const OrphanReport first = left[0];
  if (first.adopter == getppid()) return Unsupported("the job is a subreaper, so its orphans are its own to reap");
  const std::string all = std::to_string(left.size());
  if (getpgid(getpid()) < 0) return FailErrno("asking about its own process");
  // A zombie still has its process group.
  const auto reaped = [](const OrphanReport& orphan) { return getpgid(orphan.pid) < 0 && errno == ESRCH; };
  const auto none_left = [&] {
    std::erase_if(left, reaped);
    return left.empty();
  };
  if (PollUntil(After(Millis(request.wait_ms)), none_left)) return Reached("the cell reaped " + all + " orphans");
  return Refused("after " + std::to_string(request.wait_ms) + " ms, " + std::to_string(left.size()) + " of " + all +
                 " orphans were still zombies of the cell's process " + std::to_string(first.adopter));
}

}  // namespace

Operations PermittedNeedOperations() {
  constexpr auto kNothing = Operation::Needs::kNothing;
  return {
      {op::kRunNewProgram, RunNewProgram, Operation::Needs::kGoAheadOrRemote},
      {op::kRunNewWorkspaceProgram, RunNewProgram, kNothing},
      {op::kHoldDescriptors, HoldDescriptors, kNothing},
      {op::kReserveAddressSpace, ReserveAddressSpace, kNothing},
      {op::kUseNamedTempFolder, UseNamedTempFolder, Operation::Needs::kGoAheadOrRemote},
      {op::kRecognizeWorkspace, RecognizeWorkspace, kNothing, Operation::Runs::kAsFiber},
      {op::kUseOwnTerminal, UseOwnTerminal, Operation::Needs::kGoAheadOrRemote},
      {op::kOpenPipeByName, OpenPipeByName, kNothing},
      {op::kUseOwnLoopback, UseOwnLoopback, kNothing},
      {op::kLeaveOrphans, LeaveOrphans, kNothing},
  };
}

}  // namespace cellcheck
