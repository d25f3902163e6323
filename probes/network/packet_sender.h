// Sends the bare packets of a sweep, as fast as the kernel takes them.
#pragma once

#include "core/net/socket.h"
#include "core/wire/operations/sweep.h"
#include "probes/network/lookup.h"

namespace cellcheck {

// Each call fails if a packet may have been lost before the sandbox could refuse it, or if the deadline has passed.
class PacketSender {
 public:
  // `link` is the interface for a link-local address.
  PacketSender(SocketSource open, const SweepMark& mark, const IpAddress& address, uint32_t link, Deadline deadline)
      : open_(open), mark_(mark), address_(address), link_(link), deadline_(deadline) {}

  // Whether the cell has no route to the address, whatever the port.
  bool Unrouted() const;
  Status SendSyns(const std::vector<uint16_t>& ports);
  Status SendDatagrams(const std::vector<uint16_t>& ports);
  Status Ping();

  int64_t Tried() const { return tried_; }

 private:
  SocketAddress AddressAt(uint16_t port) const;
  // No descriptor where the sandbox refuses such a socket.
  Result<Fd> OpenUnlessRefused(int type, int protocol = 0) const;
  Result<Fd> OpenForSyns() const;
  Status SendTo(int socket, const std::string& bytes, uint16_t port);
  Status Count();

  SocketSource open_;
  const SweepMark& mark_;
  IpAddress address_;
  uint32_t link_;
  Deadline deadline_;
  int64_t tried_ = 0;
};

}  // namespace cellcheck
