// Non-blocking IP sockets, with a deadline on every wait.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/net/address.h"
#include "core/os/fd.h"

namespace cellcheck {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  SocketAddress() = default;
  explicit SocketAddress(const Endpoint& endpoint);
  sockaddr* Get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* Get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// `address` is of AF_INET or AF_INET6.
Endpoint EndpointOf(const sockaddr* address);
Endpoint LocalEndpoint(int socket);

Result<Fd> OpenSocket(bool ipv6, int type, int protocol = 0);
void SetSocketOption(int socket, int level, int name, int value);
// A bound socket, which listens if it is a stream. An IPv6 one takes no IPv4.
Result<Fd> Listen(const Endpoint& endpoint, int type = SOCK_STREAM);
// No descriptor when nobody is waiting.
Fd Accept(int listener);

// The addresses of this network namespace's links that are up, but for those of loopback links.
Result<std::vector<IpAddress>> LinkAddresses();

// A socket and the time by which all must be done with it. Waiting past that fails with ETIMEDOUT.
struct Channel {
  Fd socket;
  Deadline deadline;
  // The probe's fibers have their own way to wait.
  bool (*wait)(int fd, short events, Deadline deadline) = WaitReady;

  Status Connect(const Endpoint& peer) const;
  Status Send(std::string_view bytes) const;
  // Empty at the end of the stream.
  Result<std::string> Receive(size_t most = 4096) const;
  // An earlier end of the stream is ECONNRESET.
  Result<std::string> ReceiveExactly(size_t count) const;
};

Result<Channel> ConnectTo(const Endpoint& peer, Deadline deadline);

}  // namespace cellcheck
