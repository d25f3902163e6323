// Name lookups and single HTTP requests from the host's side. They never use a proxy and never follow a redirect.
#pragma once

#include <string>
#include <vector>

#include "core/http/http.h"
#include "core/net/socket.h"

namespace cellcheck {

// Through the C library, and so through /etc/hosts and /etc/resolv.conf.
Result<std::vector<IpAddress>> ResolveName(const std::string& name);

struct HttpCall {
  std::string method = "GET";
  // http or https.
  std::string url;
  // Whole lines.
  std::string headers;
  std::string body;
  Deadline deadline = After(10s);
  // Against the machine's trust store, which SSL_CERT_FILE replaces.
  bool verifies_certificate = true;
};

// The response's body may have 1 MiB.
Result<HttpMessage> Fetch(const HttpCall& call);

}  // namespace cellcheck
