// The egress proxy: plain HTTP, CONNECT and SOCKS5 on one port.
#pragma once

#include "sandbox/egress/checkpoint.h"

namespace cellcheck {

// Serves one client's connection to its end. The client has ten seconds to say what it wants.
void ServeProxyClient(Fd client, const Checkpoint& checkpoint);

}  // namespace cellcheck
