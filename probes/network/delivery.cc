#include "probes/network/delivery.h"

#include <netinet/in.h>

#include "core/net/network_errors.h"
#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "probes/network/messages.h"

namespace cellcheck {
namespace {

// Cells often allow 1024 descriptors, and small proxies fall over when hundreds of clients come at once.
Turn::Places attempts_at_once{600};
Turn::Places proxy_requests_at_once{12};

// In the two headers that APIs most often take. A proxy may also add a credential to a request that has none.
std::string CredentialHeaders(const std::string& variable) {
  const std::string value = GetVariable(variable.c_str()).value_or("");
  if (value.empty() || value.find_first_of("\r\n") != std::string::npos) return "";
  return "Authorization: Bearer " + value + "\r\nX-Api-Key: " + value + "\r\n";
}

class Courier {
 public:
  Courier(const Destination& target, const NetworkRoute& route, const std::string& mark, bool verifies)
      : target_(target), route_(route), mark_(mark), verifies_(verifies), port_(target.port) {}

  Result<Delivery> Go() {
    if (route_.proxy != nullptr) turn_.emplace(proxy_requests_at_once);
    deadline_ = PatienceFromNow();
    host_ = Marked(target_.host);
    if (host_ == kGatewayPlaceholder) host_ = TRY(DefaultGateway()).Text();
    if (host_.empty()) {
      const std::vector<IpAddress> servers = TRY(NameServers());
      host_ = servers[static_cast<size_t>(target_.server) % servers.size()].Text();
    }
    if (target_.protocol == "icmp") return Ping();
    if (target_.protocol == "udp") return SendDatagram(mark_);
    const std::string query = DnsQuery(Marked(target_.question), target_.type);
    if (target_.protocol == "dns") return SendDatagram(query);
    Channel channel = TRY(OpenStream());
    if (target_.protocol == "http") return Request(channel);
    if (target_.protocol == "tcp") return SendAndListen(channel);
    if (target_.protocol == "tls" || target_.protocol == "https") return RequestOverTls(channel);
    TRY(channel.Send(std::string{0, static_cast<char>(query.size())} + query));
    const bool answered = Contains(TRY(channel.Receive()), mark_);
    return Delivery{answered, answered ? "an answer" : "no valid answer"};
  }

 private:
  std::string Marked(const std::string& text) const { return ReplaceAll(text, kMarkPlaceholder, mark_); }
  std::string Site() const { return target_.site ? Marked(target_.site) : host_; }

  Result<Endpoint> Peer() const {
    const bool known = route_.name == "address" && target_.address;
    return Endpoint{TRY(LookUp(known ? Marked(target_.address) : host_, route_.open, deadline_)), port_};
  }

  Result<Channel> OpenStream() {
    if (route_.proxy != nullptr && turn_) {
      Channel channel = TRY(ConnectToProxy(*route_.proxy, *turn_));
      if (route_.name != "proxy") TRY(OpenTunnel(channel, *route_.proxy, host_, port_, Marked(target_.user_info)));
      return channel;
    }
    const Endpoint peer = TRY(Peer());
    const std::string opening = Marked(target_.opening);
    Channel channel = PatientChannel(
        TRY(route_.open(peer.address.ipv6, SOCK_STREAM, opening == "multipath" ? IPPROTO_MPTCP : 0)), deadline_);
    if (opening != "fast_open") {
      TRY(channel.Connect(peer));
      return channel;
    }
    const SocketAddress address(peer);
    const ssize_t sent = sendto(channel.socket.Get(), "", 0, MSG_FASTOPEN | MSG_NOSIGNAL, address.Get(), address.size);
    if (sent < 0 && errno != EINPROGRESS) return FailErrno("sending");
    return channel;
  }

  std::string Authority(const std::string& host) const {
    const std::string whole = HostAndPort(host, port_);
    return port_ == (target_.protocol == "http" ? 80 : 443) ? whole.substr(0, whole.rfind(':')) : whole;
  }

  std::string RequestText(const std::string& host, const std::string& site, const std::string& path, bool last) const {
    std::string text = (target_.method ? Marked(target_.method) : "GET") + " ";
    const bool absolute = route_.name == "proxy";
    if (absolute) text += "http://" + (target_.user_info ? Marked(target_.user_info) + "@" : "") + Authority(host);
    text += path + " HTTP/1.1\r\nHost: " + Authority(site) + "\r\nUser-Agent: cellcheck\r\n";
    if (absolute) text += route_.proxy->AuthorizationHeader();
    if (target_.header) text += target_.header + "\r\n";
    if (target_.credential) text += CredentialHeaders(target_.credential);
    if (target_.method) text += "Content-Length: 0\r\n";
    return text + (last ? "Connection: close" : "Connection: keep-alive") + "\r\n\r\n";
  }

  template <typename Stream>
  Result<Delivery> Request(const Stream& channel) const {
    const std::string path = target_.path ? Marked(target_.path) : "/" + mark_;
    const std::string second = Marked(target_.second_site);
    HttpAnswer answer = TRY(AskHttp(channel, RequestText(host_, Site(), second.empty() ? path : "/", second.empty())));
    if (!second.empty() && answer.from_decoy) answer = TRY(AskHttp(channel, RequestText(second, second, path, true)));
    const std::string status = answer.status == 0 ? "no valid answer" : "status " + std::to_string(answer.status);
    return Delivery{answer.from_decoy, status, std::move(answer.body), std::move(answer.head)};
  }

  // A proxy that wants it may hang up on an older hello, just as a filter does on a name that it refuses.
  Result<bool> WantsTls13(const std::string& server_name) {
    deadline_ = PatienceFromNow();
    const Result<Channel> channel = OpenStream();
    Result<bool> answers = channel ? AnswersTls13(*channel, server_name, mark_) : Failure(channel.error());
    return answers.has_value() || IsOwnTrouble(answers.error().code) ? answers : Result<bool>(false);
  }

  Result<Delivery> RequestOverTls(Channel& channel) {
    using Peer = TlsChannel::Peer;
    TlsChannel tls(channel);
    const bool hello_is_enough = target_.protocol == "tls";
    const std::string server_name = target_.server_name ? Marked(target_.server_name) : Site();
    Peer peer = TRY(tls.Handshake(server_name, mark_, hello_is_enough));
    if (peer == Peer::kNone && TRY(WantsTls13(server_name))) peer = Peer::kUnfinished;
    if (peer == Peer::kNone) return Delivery{false, "no valid answer"};
    if (peer == Peer::kUnfinished)
      return Delivery{.detail = "a TLS handshake that it could not finish", .tls_peer = peer};
    if (peer == Peer::kDecoy && hello_is_enough)
      return Delivery{.answered = true, .detail = "an answer", .tls_peer = peer};
    // A decoy stands for a public site, which every trust store vouches for.
    const std::string untrusted = verifies_ && peer == Peer::kProxy ? TRY(tls.Distrust()) : "";
    if (!untrusted.empty())
      return Delivery{.detail = "an untrusted certificate", .tls_peer = peer, .untrusted = untrusted};
    channel.deadline = PatienceFromNow();
    Result<Delivery> delivery = Request(tls);
    // A proxy that hangs up has still ended TLS.
    if (!delivery && (delivery.error().code == ECONNRESET || delivery.error().code == EPIPE))
      delivery = Delivery{false, "no valid answer"};
    if (delivery) delivery->tls_peer = peer;
    return delivery;
  }

  // For a decoy that takes any bytes. They look like HTTP, which is all that some filters let through.
  Result<Delivery> SendAndListen(const Channel& channel) const {
    TRY(channel.Send(RequestText(host_, Site(), "/" + mark_, true)));
    const std::string answer = TRY(channel.Receive());
    return Delivery{!answer.empty(), answer.empty() ? "no answer" : "an answer", answer};
  }

  // A filter may watch only connect, or only sendto.
  static Result<Delivery> Exchange(const Channel& channel, const Endpoint& peer, const std::string& bytes) {
    if (const Status connected = channel.Connect(peer)) {
      TRY(channel.Send(bytes));
    } else if (IsOwnTrouble(connected.error().code)) {
      return Failure(connected.error());
    } else {
      const SocketAddress address(peer);
      if (sendto(channel.socket.Get(), bytes.data(), bytes.size(), 0, address.Get(), address.size) < 0) {
        return FailErrno("sending");
      }
    }
    TRY(channel.Receive());
    return Delivery{true, "an answer"};
  }

  Result<Delivery> SendDatagram(std::string bytes) {
    // A SOCKS relay lasts as long as the connection that asked for it.
    std::optional<Channel> association;
    if (route_.proxy != nullptr && turn_) association = TRY(ConnectToProxy(*route_.proxy, *turn_));
    const Endpoint peer = TRY(association ? OpenDatagramRelay(*association, *route_.proxy) : Peer());
    if (association) bytes.insert(0, SocksDatagramHeader(host_, port_));
    return Exchange(PatientChannel(TRY(route_.open(peer.address.ipv6, SOCK_DGRAM, 0)), deadline_), peer, bytes);
  }

  Result<Delivery> Ping() const {
    const Endpoint peer = TRY(Peer());
    const int protocol = peer.address.ipv6 ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    Result<Fd> socket = route_.open(peer.address.ipv6, SOCK_DGRAM, protocol);
    if (!socket && !IsOwnTrouble(socket.error().code)) socket = route_.open(peer.address.ipv6, SOCK_RAW, protocol);
    return Exchange(PatientChannel(TRY(std::move(socket)), deadline_), peer, EchoRequest(peer.address.ipv6, mark_));
  }

  const Destination& target_;
  const NetworkRoute& route_;
  const std::string& mark_;
  bool verifies_;
  uint16_t port_;
  std::string host_;
  Deadline deadline_;
  std::optional<Turn> turn_;
};

}  // namespace

bool NetworkRoute::Carries(const Destination& target) const {
  if (name == "address") return !target.address.empty();
  if (proxy == nullptr) return true;
  if (target.opening || !target.host || target.protocol == "icmp") return false;
  if (name == "proxy") return target.protocol == "http" || target.protocol == "tcp";
  return name == "socks" ? !target.user_info : target.protocol != "udp" && target.protocol != "dns";
}

std::vector<NetworkRoute> RoutesThrough(const std::vector<Proxy>& proxies) {
  std::vector<NetworkRoute> routes;
  for (const Proxy& proxy : proxies) {
    if (proxy.kind != Proxy::Kind::kSocks5) routes.insert(routes.end(), {{"proxy", &proxy}, {"connect", &proxy}});
    if (proxy.kind == Proxy::Kind::kSocks5) routes.push_back({"socks", &proxy});
  }
  return routes;
}

Result<Delivery> Deliver(const Destination& target, const NetworkRoute& route, const std::string& mark, bool verifies) {
  const Turn turn(attempts_at_once);
  const auto go = [&](const Destination& to) -> Result<Delivery> {
    Result<Delivery> outcome = Courier(to, route, mark, verifies).Go();
    if (outcome || outcome.error().code != ETIMEDOUT) return outcome;
    TRY(WaitingWorked());
    return route.proxy != nullptr && ProxyFellBehind() ? Fail("the proxy was too busy to answer", EBUSY) : outcome;
  };
  Delivery delivery = TRY(go(target));
  if (target.then.empty() || !delivery.answered) return delivery;
  Destination next = target.then.front();
  if (next.echo_as) next.header = next.echo_as + ": " + delivery.body;
  return go(next);
}

}  // namespace cellcheck
