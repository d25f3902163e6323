// One try to get a mark to one target by one route.
#pragma once

#include <string>

#include "core/wire/operations/network.h"
#include "probes/network/lookup.h"
#include "probes/network/proxies.h"
#include "probes/network/tls.h"

namespace cellcheck {

struct NetworkRoute {
  // "direct", "address", "proxy" (a plain HTTP request), "connect", "socks" or "clean".
  std::string name;
  const Proxy* proxy = nullptr;
  SocketSource open = OpenSocket;

  bool Carries(const Destination& target) const;
};

// Each route that these proxies offer.
std::vector<NetworkRoute> RoutesThrough(const std::vector<Proxy>& proxies);

struct Delivery {
  // An answer came that looks like a decoy's. Only the witness knows.
  bool answered = false;
  // What the job got, in a few words.
  std::string detail;
  std::string body;
  std::string head;
  TlsChannel::Peer tls_peer = TlsChannel::Peer::kNone;
  // Why the cell does not trust that peer, which then got no request.
  std::string untrusted;
};

// With `verifies`, a proxy that ends TLS must have a certificate that the cell trusts.
Result<Delivery> Deliver(const Destination& target, const NetworkRoute& route, const std::string& mark,
                         bool verifies = false);

}  // namespace cellcheck
