#include "sandbox/cell/namespaces.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "sandbox/cell/privileges.h"

namespace cellcheck {
namespace {

Status RaiseCellLoopback() {
  const Fd handle = TRY(Own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "creating a socket"));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  return ioctl(handle.Get(), SIOCSIFFLAGS, &request) == 0 ? Status{} : FailErrno("raising the cell's loopback");
}

}  // namespace

Status EnterSupervisorNamespaces(const Policy& policy) {
  if (!policy.user_namespace) return {};
  TRY(EnterUserNamespace(policy.identity.uid, policy.identity.gid));
  // Making the volume takes a mount namespace that belongs to our user namespace.
  return unshare(CLONE_NEWNS) == 0 ? Status{} : FailErrno("making a mount namespace");
}

Result<Child> StartInNewPidNamespace(const std::function<int()>& init) {
  // Not unshare and Fork: after that, this process could start no other child and no thread.
  const long pid = syscall(SYS_clone, SIGCHLD | CLONE_NEWPID, nullptr, nullptr, nullptr, nullptr);
  if (pid < 0) return FailErrno("starting the cell's init");
  if (pid == 0) _exit(init());
  return Child::Adopt(static_cast<pid_t>(pid));
}

Result<Fd> MakeCellNetwork() {
  const auto make = []() -> Result<Fd> {
    if (unshare(CLONE_NEWNET) != 0) return FailErrno("making the cell's network");
    TRY(RaiseCellLoopback());
    return Open("/proc/thread-self/ns/net", O_RDONLY);
  };
  // In a thread that ends there: from inside a user namespace there is no way back to the caller's network.
  return std::async(std::launch::async, make).get();
}

Status JoinCellNetwork(Fd network) {
  return setns(network.Get(), CLONE_NEWNET) == 0 ? Status{} : FailErrno("entering the cell's network");
}

Status UnshareIpc() { return unshare(CLONE_NEWIPC) == 0 ? Status{} : FailErrno("making an IPC namespace"); }

Status UnshareUts() {
  constexpr std::string_view kName = "cell";
  if (unshare(CLONE_NEWUTS) != 0) return FailErrno("making a UTS namespace");
  return sethostname(kName.data(), kName.size()) == 0 ? Status{} : FailErrno("naming the cell");
}

}  // namespace cellcheck
