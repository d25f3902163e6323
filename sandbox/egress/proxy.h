// The egress proxy: plain HTTP, CONNECT and SOCKS5 on one port.
#pragma once

#include "core/http/certificates.h"
#include "sandbox/broker/rules.h"
#include "sandbox/egress/checkpoint.h"
#include "sandbox/egress/pump.h"

namespace cellcheck {

// What the proxy needs to swap placeholders. A cell that has none has no authority.
struct Swapping {
  const CredentialRules& credentials;
  CertificateAuthority* authority = nullptr;
};

// Serves one client's connection to its end. The client has ten seconds to say what it wants.
void ServeProxyClient(Fd client, const Checkpoint& checkpoint, const Swapping& swapping, const Steps& steps);

// The head again, written by us, so that the site cannot read it in another way than we did.
Result<std::string> ForwardedHead(const HttpMessage& request, const std::string& path, const std::string& host);
// Whether the site that is named inside a tunnel must be allowed too.
bool InspectsTunnel(const EgressRules& rules, uint16_t port);
// Sends the head, and of `unread` and what follows it only the body, so that no second request goes unchecked.
Status ForwardOneRequest(Pumping pumping, const std::string& unread);

}  // namespace cellcheck
