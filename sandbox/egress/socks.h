// The server's side of SOCKS5 (RFC 1928), for CONNECT with no login.
#pragma once

#include <string>

#include "core/net/socket.h"

namespace cellcheck {

inline constexpr char kSocksVersion = 5;

struct SocksRequest {
  // The client's own bytes, if it gave a name.
  std::string host;
  uint16_t port = 0;
};

enum class SocksReply : char { kGranted = 0, kNotAllowed = 2, kUnreachable = 4, kBadCommand = 7, kBadAddress = 8 };

// The version byte has been read. What it cannot serve, it refuses by itself.
Result<SocksRequest> ReadSocksRequest(const Channel& client);
Status SendSocksReply(const Channel& client, SocksReply reply);

}  // namespace cellcheck
