// A job's side of a SOCKS5 handshake, over a socket pair.
#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "sandbox/egress/socks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) std::abort();
  const Channel job{Fd(ends[0]), Clock::now()};
  const Channel proxy{Fd(ends[1]), Clock::now()};
  IgnoreFailure(job.Send({reinterpret_cast<const char*>(data), size}));
  shutdown(job.socket.Get(), SHUT_WR);
  const Result<SocksRequest> request = ReadSocksRequest(proxy);
  if (request && request->host.size() > 255) std::abort();
  return 0;
}
