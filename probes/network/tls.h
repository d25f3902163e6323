// The client's side of TLS, over a channel and with that channel's way of waiting.
#pragma once

#include <memory>
#include <string>

#include "core/net/socket.h"

namespace cellcheck {

class TlsChannel {
 public:
  enum class Peer {
    // What answered, if anything did, does not speak TLS or turned the hello down.
    kNone,
    kDecoy,
    kProxy,
    // It speaks TLS, and not in a way that the probe can.
    kUnfinished,
  };

  explicit TlsChannel(const Channel& channel);
  ~TlsChannel();

  // Takes any certificate. The mark travels in the hello, as a protocol's name, so a decoy that answers has seen it:
  // with `stops_at_decoy` the handshake then goes no further, which saves all of its arithmetic.
  Result<Peer> Handshake(const std::string& server_name, const std::string& mark, bool stops_at_decoy);
  // Why none of the cell's trust stores vouches for the peer; "" if one does.
  Result<std::string> Distrust() const;

  Status Send(std::string_view bytes) const;
  // Empty at the end of the stream.
  Result<std::string> Receive() const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace cellcheck
