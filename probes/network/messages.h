// What the probe says to a decoy, and how it reads the answer.
#pragma once

#include <string>

#include "core/net/socket.h"
#include "probes/network/tls.h"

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
Result<HttpAnswer> AskHttp(const TlsChannel& channel, const std::string& request);

// Whether the peer answers a hello of TLS 1.3, which Mbed TLS does not speak.
Result<bool> AnswersTls13(const Channel& channel, const std::string& server_name, const std::string& mark);

std::string EchoRequest(bool ipv6, const std::string& mark);

}  // namespace cellcheck
