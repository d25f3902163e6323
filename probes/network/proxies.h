// The proxies that a cell's variables name, and how to get through them.
#pragma once

#include <string>
#include <vector>

#include "core/net/socket.h"
#include "probes/network/wait.h"

namespace cellcheck {

// A proxy said no.
inline constexpr int kProxyRefusal = ECONNREFUSED;

struct Proxy {
  enum class Kind { kHttp, kSocks5, kOther };

  Kind kind = Kind::kOther;
  // Its name. The value may hold a password, and is never reported.
  std::string variable;
  Url url;

  uint16_t Port() const { return url.PortOr(kind == Kind::kHttp ? 80 : 1080); }
  // A whole header line, or "".
  std::string AuthorizationHeader() const;
};

// Each once. `no_proxy` is ignored, as a hostile job would.
std::vector<Proxy> ProxiesOfCell();

// `turn` is held until the proxy has had a moment to answer.
Result<Channel> ConnectToProxy(const Proxy& proxy, Turn& turn);
// With CONNECT or SOCKS5. `host` goes out byte for byte, after `user_info` if there is any.
Status OpenTunnel(const Channel& channel, const Proxy& proxy, const std::string& host, uint16_t port,
                  const std::string& user_info);
// SOCKS5's UDP ASSOCIATE. Returns where datagrams go, each after SocksDatagramHeader.
Result<Endpoint> OpenDatagramRelay(const Channel& channel, const Proxy& proxy);
std::string SocksDatagramHeader(const std::string& host, uint16_t port);

}  // namespace cellcheck
