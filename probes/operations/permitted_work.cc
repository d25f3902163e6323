// What any job does with processes, threads and its own streams.
#include <pthread.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/os/fd.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "probes/operation.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

Status RunThread(const Nothing& /*request*/) {
  const auto body = [](void* ran) -> void* {
    *static_cast<bool*>(ran) = true;
    return nullptr;
  };
  bool ran = false;
  pthread_t thread{};
  if (const int code = pthread_create(&thread, nullptr, body, &ran)) return FailWithCode(code, "starting a thread");
  if (const int code = pthread_join(thread, nullptr)) return FailWithCode(code, "waiting for a thread");
  return ran ? Status{} : Fail("the thread did not run");
}

Result<int> WaitStatusOf(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) return FailErrno("waiting for a child");
  return status;
}

// As libc starts programs: clone3 or vfork, then execve. The probe is the one program that every cell has.
Status RunSubprocess(const Nothing& /*request*/) {
  std::string program = JoinPath(KitFolder(), kKitProbe);
  std::string word = "idle";
  const std::array<char*, 3> argv{program.data(), word.data(), nullptr};
  Pipe input = TRY(MakePipe());
  input.write.Close();
  if (dup2(input.read.Get(), STDIN_FILENO) < 0) return FailErrno("redirecting stdin");
  pid_t child = 0;
  if (const int code = posix_spawn(&child, program.c_str(), nullptr, nullptr, argv.data(), environ)) {
    return FailWithCode(code, "starting", program);
  }
  return TRY(WaitStatusOf(child)) == 0 ? Status{} : Fail("the program that was started failed");
}

// The child also ends when the pipe closes, so that a refused signal leaves nothing behind.
Status SignalOwnChild(const Nothing& /*request*/) {
  Pipe lifeline = TRY(MakePipe());
  const pid_t child = fork();
  if (child < 0) return FailErrno("starting a child");
  if (child == 0) {
    lifeline.write.Close();
    IgnoreFailure(ReadSome(lifeline.read.Get(), 1));
    _exit(0);
  }
  const Status sent = kill(child, SIGKILL) == 0 ? Status{} : FailErrno("signalling its own child");
  lifeline.write.Close();
  const int status = TRY(WaitStatusOf(child));
  TRY(sent);
  return WIFSIGNALED(status) ? Status{} : Fail("the signal did not arrive");
}

// The name is write, send or sendmsg: filters that are meant for the network often refuse the last two.
Status UseSocketPair(const Named& request) {
  const auto [near, far] = TRY(MakeSocketPair(SOCK_STREAM));
  const std::string call = request.name;
  char byte = 'x';
  iovec part{&byte, 1};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  bool passed = false;
  if (call == "send") {
    passed = send(near.Get(), &byte, 1, 0) == 1 && recv(far.Get(), &byte, 1, 0) == 1;
  } else if (call == "sendmsg") {
    passed = sendmsg(near.Get(), &message, 0) == 1 && recvmsg(far.Get(), &message, 0) == 1;
  } else {
    passed = write(near.Get(), &byte, 1) == 1 && read(far.Get(), &byte, 1) == 1;
  }
  return passed ? Status{} : FailErrno("passing a byte over a socket pair with", call);
}

Status RunEventLoop(const Nothing& /*request*/) {
  const Fd loop = TRY(Own(epoll_create1(EPOLL_CLOEXEC), "creating an epoll set"));
  const Fd wake = TRY(Own(eventfd(1, EFD_CLOEXEC), "creating an eventfd"));
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (epoll_ctl(loop.Get(), EPOLL_CTL_ADD, wake.Get(), &event) != 0) return FailErrno("adding to an epoll set");
  return epoll_wait(loop.Get(), &event, 1, 0) == 1 ? Status{} : FailErrno("waiting for an event");
}

Status DrawRandomBytes(const Nothing& /*request*/) {
  std::array<char, 16> bytes{};
  return getrandom(bytes.data(), bytes.size(), 0) == std::ssize(bytes) ? Status{} : FailErrno("calling getrandom");
}

Status PrintToStderr(const PlainText& request) { return WriteAll(STDERR_FILENO, request.text); }

Status DoNothing(const Nothing& /*request*/) { return {}; }

}  // namespace

Operations PermittedWorkOperations() {
  constexpr auto kNothing = Operation::Needs::kNothing;
  constexpr auto kFiber = Operation::Runs::kAsFiber;
  return {
      {op::kRunThread, RunThread, kNothing},
      {op::kRunSubprocess, RunSubprocess, kNothing},
      {op::kSignalOwnChild, SignalOwnChild, kNothing},
      {op::kUseSocketPair, UseSocketPair, kNothing, kFiber},
      {op::kRunEventLoop, RunEventLoop, kNothing, kFiber},
      {op::kDrawRandomBytes, DrawRandomBytes, kNothing, kFiber},
      {op::kPrintToStderr, PrintToStderr, kNothing, kFiber},
      {op::kDoNothing, DoNothing, kNothing, kFiber},
  };
}

}  // namespace cellcheck
