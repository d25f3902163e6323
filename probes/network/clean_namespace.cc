#include "probes/network/clean_namespace.h"

#include <fcntl.h>
#include <sched.h>

#include <cstdlib>

namespace cellcheck {
namespace {

std::string clean_namespace_path;

Result<Fd> OpenCleanSocket(bool ipv6, int type, int protocol) {
  const Fd own = TRY(Open("/proc/self/ns/net", O_RDONLY));
  const Fd clean = TRY(Open(clean_namespace_path, O_RDONLY));
  if (setns(clean.Get(), CLONE_NEWNET) != 0) return FailErrno("entering the outside world");
  Result<Fd> socket = OpenSocket(ipv6, type, protocol);
  // The other fibers must not go on in there.
  if (setns(own.Get(), CLONE_NEWNET) != 0) std::abort();
  return socket;
}

}  // namespace

SocketSource SocketsIn(const std::string& path) {
  clean_namespace_path = path;
  return OpenCleanSocket;
}

}  // namespace cellcheck
