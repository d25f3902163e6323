#include "core/net/socket.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>

#include <cstring>

namespace cellcheck {

SocketAddress::SocketAddress(const Endpoint& endpoint) {
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
  std::memcpy(&four.sin_addr, endpoint.address.bytes.data(), sizeof four.sin_addr);
  std::memcpy(&six.sin6_addr, endpoint.address.bytes.data(), sizeof six.sin6_addr);
  size = endpoint.address.ipv6 ? sizeof six : sizeof four;
  std::memcpy(&storage, endpoint.address.ipv6 ? static_cast<void*>(&six) : &four, size);
}

Endpoint EndpointOf(const sockaddr* address) {
  Endpoint endpoint{{.ipv6 = address->sa_family == AF_INET6}};
  if (endpoint.address.ipv6) {
    const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
    std::memcpy(endpoint.address.bytes.data(), &six->sin6_addr, sizeof six->sin6_addr);
    endpoint.port = ntohs(six->sin6_port);
  } else {
    const auto* four = reinterpret_cast<const sockaddr_in*>(address);
    std::memcpy(endpoint.address.bytes.data(), &four->sin_addr, sizeof four->sin_addr);
    endpoint.port = ntohs(four->sin_port);
  }
  return endpoint;
}

Endpoint LocalEndpoint(int socket) {
  SocketAddress own;
  getsockname(socket, own.Get(), &own.size);
  return EndpointOf(own.Get());
}

Result<Fd> OpenSocket(bool ipv6, int type, int protocol) {
  return Own(socket(ipv6 ? AF_INET6 : AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol), "creating a socket");
}

void SetSocketOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

Result<Fd> Listen(const Endpoint& endpoint, int type) {
  const std::string where = endpoint.Text();
  Fd listener = TRY(OpenSocket(endpoint.address.ipv6, type));
  if (type == SOCK_STREAM) SetSocketOption(listener.Get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (endpoint.address.ipv6) SetSocketOption(listener.Get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  const SocketAddress address(endpoint);
  if (bind(listener.Get(), address.Get(), address.size) != 0) return FailErrno("binding", where);
  if (type == SOCK_STREAM && listen(listener.Get(), SOMAXCONN) != 0) return FailErrno("listening on", where);
  return listener;
}

Fd Accept(int listener) { return Fd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)); }

Result<std::vector<IpAddress>> LinkAddresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return FailErrno("listing the network links");
  std::vector<IpAddress> addresses;
  for (const ifaddrs* link = first; link != nullptr; link = link->ifa_next) {
    if (link->ifa_addr == nullptr || (link->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    const int family = link->ifa_addr->sa_family;
    if (family == AF_INET || family == AF_INET6) addresses.push_back(EndpointOf(link->ifa_addr).address);
  }
  freeifaddrs(first);
  return addresses;
}

Status Channel::Connect(const Endpoint& peer) const {
  const SocketAddress address(peer);
  int code = connect(socket.Get(), address.Get(), address.size) == 0 ? 0 : errno;
  if (code == EINPROGRESS) {
    code = ETIMEDOUT;
    socklen_t size = sizeof code;
    if (wait(socket.Get(), POLLOUT, deadline)) getsockopt(socket.Get(), SOL_SOCKET, SO_ERROR, &code, &size);
  }
  return code == 0 ? Status{} : FailWithCode(code, "connecting");
}

Status Channel::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket.Get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return FailErrno("sending");
    if (sent < 0 && !wait(socket.Get(), POLLOUT, deadline)) return FailWithCode(ETIMEDOUT, "sending");
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return {};
}

Result<std::string> Channel::Receive(size_t most) const {
  std::string bytes(most, '\0');
  while (true) {
    const ssize_t count = recv(socket.Get(), bytes.data(), most, 0);
    if (count >= 0) {
      bytes.resize(static_cast<size_t>(count));
      return bytes;
    }
    if (errno != EAGAIN && errno != EINTR) return FailErrno("receiving");
    if (!wait(socket.Get(), POLLIN, deadline)) return FailWithCode(ETIMEDOUT, "receiving");
  }
}

Result<std::string> Channel::ReceiveExactly(size_t count) const {
  std::string bytes;
  while (bytes.size() < count) {
    const std::string more = TRY(Receive(count - bytes.size()));
    if (more.empty()) return FailWithCode(ECONNRESET, "receiving");
    bytes += more;
  }
  return bytes;
}

Result<Channel> ConnectTo(const Endpoint& peer, Deadline deadline) {
  Channel channel{TRY(OpenSocket(peer.address.ipv6, SOCK_STREAM)), deadline};
  TRY(channel.Connect(peer));
  return channel;
}

}  // namespace cellcheck
