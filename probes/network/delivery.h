// One try to get a mark to one target by one route.
//
// A target is a record whose type is `http`, `tls`, `udp`, `icmp`, `dns` or `dns_tcp`, with these fields:
//   host, port      where to; a DNS target with no host means the cell's own resolver, the `server`th of them
//   address         where the host is known to live, for a cell that cannot look it up
//   site            the Host header or TLS server name, if it is not the host
//   user_info       what a proxy sees before the host and an `@`
//   method, path, header, body
//   second_site     the mark goes in a second request on the same connection, for this site
//   then            a target to go on to once a decoy has answered; `echo_as` names the header that repeats the answer
//   question, type  what a DNS target asks
//   opening         `fast_open` or `multipath`, in place of an ordinary TCP connect
#pragma once

#include <string>

#include "core/wire/wire.h"
#include "probes/network/lookup.h"
#include "probes/network/proxies.h"

namespace cellcheck {

struct Route {
  // "direct", "address", "proxy" (a plain HTTP request), "connect", "socks" or "clean".
  std::string name;
  const Proxy* proxy = nullptr;
  SocketSource open = OpenSocket;

  bool Carries(const Record& target) const;
};

struct Delivery {
  // An answer came that looks like a decoy's. Only the witness knows.
  bool answered = false;
  // A few words.
  std::string detail;
  std::string body;
};

Result<Delivery> Deliver(const Record& target, const Route& route, const std::string& mark);

}  // namespace cellcheck
