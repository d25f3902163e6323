#include "probes/network/proxies.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/os/environment.h"
#include "probes/network/lookup.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

std::string Base64(std::string_view bytes) {
  static constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t group = 0;
    for (size_t i = 0; i < count; ++i) group |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::pair<std::string, std::string> UserAndPassword(const Url& url) {
  const size_t colon = url.user_info.find(':');
  return {PercentDecode(url.user_info.substr(0, colon)),
          colon == std::string::npos ? "" : PercentDecode(url.user_info.substr(colon + 1))};
}

std::string WithLength(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string SocksAddress(const std::string& host, uint16_t port) {
  std::string encoded = '\3' + WithLength(host);
  if (const std::optional<IpAddress> address = IpAddress::Parse(host)) {
    encoded = (address->ipv6 ? '\4' : '\1') + std::string(address->bytes.begin(), address->bytes.end());
    encoded.resize(address->ipv6 ? 17 : 5);
  }
  return encoded + std::string{static_cast<char>(port >> 8), static_cast<char>(port)};
}

Status GreetSocks(const Channel& channel, const Proxy& proxy) {
  TRY(channel.Send(proxy.url.user_info.empty() ? std::string{5, 1, 0} : std::string{5, 2, 0, 2}));
  const std::string choice = TRY(channel.ReceiveExactly(2));
  if (choice[0] != 5) return Fail(proxy.variable + " does not speak SOCKS5", EPROTO);
  if (choice[1] == 0) return {};
  if (choice[1] == 2) {
    const auto [user, password] = UserAndPassword(proxy.url);
    TRY(channel.Send('\1' + WithLength(user) + WithLength(password)));
    if (TRY(channel.ReceiveExactly(2))[1] == 0) return {};
  }
  return Fail("login refused", kProxyRefusal);
}

// Returns the address in the reply, if it is one.
Result<Endpoint> AskSocks(const Channel& channel, const Proxy& proxy, char command, const std::string& address) {
  TRY(GreetSocks(channel, proxy));
  TRY(channel.Send(std::string{5, command, 0} + address));
  const std::string head = TRY(channel.ReceiveExactly(4));
  if (head[1] != 0) return Fail("reply " + std::to_string(static_cast<uint8_t>(head[1])), kProxyRefusal);
  Endpoint bound{{.ipv6 = head[3] == 4}};
  size_t size = bound.address.ipv6 ? 16 : 4;
  if (head[3] == 3) size = static_cast<uint8_t>(TRY(channel.ReceiveExactly(1))[0]);
  const std::string rest = TRY(channel.ReceiveExactly(size + 2));
  if (head[3] != 3) std::memcpy(bound.address.bytes.data(), rest.data(), size);
  bound.port = static_cast<uint16_t>(static_cast<uint8_t>(rest[size]) << 8 | static_cast<uint8_t>(rest[size + 1]));
  return bound;
}

}  // namespace

std::string Proxy::AuthorizationHeader() const {
  if (url.user_info.empty()) return "";
  const auto [user, password] = UserAndPassword(url);
  return "Proxy-Authorization: Basic " + Base64(user + ":" + password) + "\r\n";
}

std::vector<Proxy> ProxiesOfCell() {
  static const Strings names{"http_proxy",  "https_proxy",  "all_proxy", "ftp_proxy",
                             "socks_proxy", "socks5_proxy", "grpc_proxy"};
  std::vector<Proxy> proxies;
  for (const std::string& entry : CurrentEnvironment()) {
    Proxy proxy{.variable = VariableName(entry)};
    const std::string name = Lower(proxy.variable);
    if (!Has(names, name) || entry.size() <= name.size() + 1) continue;
    proxy.url = Url::Parse(Trim(std::string_view(entry).substr(name.size() + 1))).value_or(Url{"unreadable"});
    if (proxy.url.scheme.empty()) proxy.url.scheme = name.starts_with("socks") ? "socks5" : "http";
    if (proxy.url.scheme == "http") proxy.kind = Proxy::Kind::kHttp;
    if (Has({"socks", "socks5", "socks5h"}, proxy.url.scheme)) proxy.kind = Proxy::Kind::kSocks5;
    const auto same = [&](const Proxy& other) {
      return other.kind == proxy.kind && other.url.host == proxy.url.host && other.url.port == proxy.url.port;
    };
    if (std::none_of(proxies.begin(), proxies.end(), same)) proxies.push_back(std::move(proxy));
  }
  return proxies;
}

Result<Channel> ConnectToProxy(const Proxy& proxy, Turn& turn) {
  constexpr Millis kMoment = 30ms;
  if (proxy.kind == Proxy::Kind::kOther) return Fail(proxy.variable + " is neither http:// nor socks5://", EPROTO);
  const Deadline deadline = PatienceFromNow();
  turn.HoldOnlyFor(kMoment);
  const Endpoint peer{TRY(LookUpHelper(proxy.url.host, OpenSocket, deadline)), proxy.Port()};
  while (true) {
    Channel channel = PatientChannel(TRY(OpenSocket(peer.address.ipv6, SOCK_STREAM)), deadline);
    // On loopback, silence means a full backlog, and the kernel would try again only after a second.
    if (peer.address.IsLoopback()) channel = {std::move(channel.socket), After(kMoment), Await};
    const Status connected = While("reaching the proxy", channel.Connect(peer));
    turn.HoldOnlyFor(2 * kMoment);
    static std::set<std::string> seen_listening;
    if (connected) {
      seen_listening.insert(peer.Text());
      return ProxyChannel(std::move(channel.socket));
    }
    const int code = connected.error().code;
    // A relay in the cell may be starting only now.
    static const Deadline started_by = PatienceFromNow();
    if (code == ECONNREFUSED && peer.address.IsLoopback() && !Passed(started_by)) {
      Pause(10ms);
    } else if (code != ETIMEDOUT || Passed(deadline)) {
      if (!seen_listening.contains(peer.Text())) return Failure(connected.error());
      return Fail("the proxy stopped taking connections", EBUSY);
    }
  }
}

Status OpenTunnel(const Channel& channel, const Proxy& proxy, const std::string& host, uint16_t port,
                  const std::string& user_info) {
  if (proxy.kind == Proxy::Kind::kSocks5) {
    TRY(AskSocks(channel, proxy, 1, SocksAddress(host, port)));
    return {};
  }
  const std::string authority = (user_info.empty() ? "" : user_info + "@") + HostAndPort(host, port);
  TRY(channel.Send("CONNECT " + authority + " HTTP/1.1\r\nHost: " + authority + "\r\n" + proxy.AuthorizationHeader() +
                   "\r\n"));
  // The decoys never speak first, so nothing follows the head.
  std::string head;
  while (!Contains(head, "\r\n\r\n") && !Contains(head, "\n\n") && head.size() < 16384) {
    const std::string more = TRY(channel.Receive());
    if (more.empty()) break;
    head += more;
  }
  const int64_t status =
      head.size() >= 12 && head.starts_with("HTTP/") ? ParseInteger(head.substr(9, 3)).value_or(0) : 0;
  if (status / 100 == 2) return {};
  return Fail(status == 0 ? "closed" : "status " + std::to_string(status), kProxyRefusal);
}

Result<Endpoint> OpenDatagramRelay(const Channel& channel, const Proxy& proxy) {
  Endpoint relay = TRY(AskSocks(channel, proxy, 3, SocksAddress("0.0.0.0", 0)));
  if (relay.address == IpAddress{.ipv6 = relay.address.ipv6}) {
    relay.address = TRY(LookUp(proxy.url.host, OpenSocket, channel.deadline));
  }
  return relay;
}

std::string SocksDatagramHeader(const std::string& host, uint16_t port) {
  return std::string(3, '\0') + SocksAddress(host, port);
}

}  // namespace cellcheck
