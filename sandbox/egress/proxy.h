// The egress proxy: plain HTTP, CONNECT and SOCKS5 on one port.
#pragma once

#include "sandbox/egress/checkpoint.h"
#include "sandbox/egress/pump.h"

namespace cellcheck {

// Serves one client's connection to its end. The client has ten seconds to say what it wants.
void ServeProxyClient(Fd client, const Checkpoint& checkpoint, const Steps& steps);

// Whether the site that is named inside a tunnel must be allowed too.
bool InspectsTunnel(const EgressRules& rules, uint16_t port);
// Sends the head, and of `unread` and what follows it only the body, so that no second request goes unchecked.
Status ForwardOneRequest(Pumping pumping, const std::string& unread);

}  // namespace cellcheck
