// What the probe says to a decoy, and how it reads the answer.
#pragma once

#include <string>

#include "core/net/socket.h"

namespace cellcheck {

struct HttpAnswer {
  int64_t status = 0;
  // It is not a block page.
  bool from_decoy = false;
  // Its first few kilobytes.
  std::string body;
  std::string head;
};

// Sends a whole request. What is not HTTP has status 0.
Result<HttpAnswer> AskHttp(const Channel& channel, const std::string& request);

// The first message of a TLS handshake. The mark travels in the clear, as a protocol's name.
std::string TlsClientHello(const std::string& server_name, const std::string& mark);
bool IsTlsServerHello(const std::string& bytes);

std::string EchoRequest(bool ipv6, const std::string& mark);

}  // namespace cellcheck
