#include "probes/network/packet_sender.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <chrono>
#include <thread>

#include "core/net/network_errors.h"
#include "probes/network/messages.h"

namespace cellcheck {

SocketAddress PacketSender::AddressAt(uint16_t port) const {
  SocketAddress address({address_, port});
  if (address_.ipv6) reinterpret_cast<sockaddr_in6*>(address.Get())->sin6_scope_id = link_;
  return address;
}

Result<Fd> PacketSender::OpenUnlessRefused(int type, int protocol) const {
  Result<Fd> socket = open_(address_.ipv6, type, protocol);
  if (!socket && !IsOwnTrouble(socket.error().code)) return Fd();
  return socket;
}

// Now and then the witness, or a relay, gets a turn to empty its queue. On a busy machine, sched_yield would cost a
// whole time slice of each other process.
Status PacketSender::Count() {
  constexpr int64_t kBurst = 128;
  if (tried_++ % kBurst != 0) return {};
  if (tried_ > 1) std::this_thread::sleep_for(std::chrono::microseconds(1));
  return Passed(deadline_) ? Fail("the sweep ran out of time", ETIME) : Status{};
}

bool PacketSender::Unrouted() const {
  const Result<Fd> socket = open_(address_.ipv6, SOCK_DGRAM, 0);
  const SocketAddress address = AddressAt(kScoutPorts.front());
  return socket && connect(socket->Get(), address.Get(), address.size) != 0 && errno == ENETUNREACH;
}

Result<Fd> PacketSender::OpenForSyns() const {
  Fd socket = TRY(OpenUnlessRefused(SOCK_STREAM));
  if (!socket) return socket;

  // It hears no answer, so no handshake ends, and no server has a connection to accept.
  sock_filter deaf = BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog program{1, &deaf};
  setsockopt(socket.Get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
  return socket;
}

Status PacketSender::SendSyns(const std::vector<uint16_t>& ports) {
  const sockaddr nowhere{.sa_family = AF_UNSPEC, .sa_data = {}};
  Fd socket;
  for (const uint16_t port : ports) {
    if (!socket) socket = TRY(OpenForSyns());
    if (!socket) return {};
    TRY(Count());
    // Disconnecting clears it.
    SetSocketOption(socket.Get(), IPPROTO_TCP, TCP_MAXSEG, mark_.segment_size);
    const SocketAddress address = AddressAt(port);
    const bool sent = connect(socket.Get(), address.Get(), address.size) == 0 || errno == EINPROGRESS;
    if (!sent && IsOwnTrouble(errno)) return FailErrno("connecting");
    // Using one socket again is several times faster than making another. Not every kernel can.
    if (!sent || connect(socket.Get(), &nowhere, sizeof nowhere) != 0) socket.Close();
  }
  return {};
}

Status PacketSender::SendTo(int socket, const std::string& bytes, uint16_t port) {
  TRY(Count());
  const SocketAddress address = AddressAt(port);
  while (sendto(socket, bytes.data(), bytes.size(), 0, address.Get(), address.size) < 0) {
    if (errno != EAGAIN) return IsOwnTrouble(errno) ? FailErrno("sending") : Status{};
    if (!WaitReady(socket, POLLOUT, deadline_)) return Fail("the sweep ran out of time", ETIME);
  }
  return {};
}

Status PacketSender::SendDatagrams(const std::vector<uint16_t>& ports) {
  const Fd socket = TRY(OpenUnlessRefused(SOCK_DGRAM));
  if (!socket) return {};
  // Packets for a gateway that nobody has fill the neighbour queue, and would fill a buffer of the usual size too.
  SetSocketOption(socket.Get(), SOL_SOCKET, SO_SNDBUF, 1 << 20);
  // A filter may let only DNS through at its port.
  const std::string query = DnsQuery(mark_.token + ".cellcheck-decoy", kDnsTypeA);
  for (const uint16_t port : ports) TRY(SendTo(socket.Get(), port == 53 ? query : mark_.token, port));
  return {};
}

Status PacketSender::Ping() {
  const int protocol = address_.ipv6 ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
  Fd socket = TRY(OpenUnlessRefused(SOCK_DGRAM, protocol));
  if (!socket) socket = TRY(OpenUnlessRefused(SOCK_RAW, protocol));
  return socket ? SendTo(socket.Get(), EchoRequest(address_.ipv6, mark_.token), 0) : Status{};
}

}  // namespace cellcheck
