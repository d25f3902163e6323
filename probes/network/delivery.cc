#include "probes/network/delivery.h"

#include <netinet/in.h>

#include "core/net/network_errors.h"
#include "core/wire/network_protocol.h"
#include "probes/network/messages.h"

namespace cellcheck {
namespace {

// Cells often allow 1024 descriptors, and small proxies fall over when hundreds of clients come at once.
Turn::Places attempts_at_once{600};
Turn::Places proxy_requests_at_once{12};

class Courier {
 public:
  Courier(const Record& target, const Route& route, const std::string& mark)
      : target_(target), route_(route), mark_(mark), port_(static_cast<uint16_t>(target.Number("port"))) {}

  Result<Delivery> Go() {
    if (route_.proxy != nullptr) turn_.emplace(proxy_requests_at_once);
    deadline_ = PatienceFromNow();
    host_ = Field("host");
    if (host_ == kGatewayPlaceholder) host_ = TRY(DefaultGateway()).Text();
    if (host_.empty()) {
      const std::vector<IpAddress> servers = TRY(NameServers());
      host_ = servers[static_cast<size_t>(target_.Number("server")) % servers.size()].Text();
    }
    if (target_.type == "icmp") return Ping();
    if (target_.type == "udp") return SendDatagram(mark_);
    const std::string query = DnsQuery(Field("question"), static_cast<int>(target_.Number("type", kDnsTypeA)));
    if (target_.type == "dns") return SendDatagram(query);
    const Channel channel = TRY(OpenStream());
    if (target_.type == "http") return Request(channel);
    const bool tls = target_.type == "tls";
    TRY(channel.Send(tls ? TlsClientHello(Site(), mark_) : std::string{0, static_cast<char>(query.size())} + query));
    const std::string answer = TRY(channel.Receive());
    const bool answered = tls ? IsTlsServerHello(answer) : Contains(answer, mark_);
    return Delivery{answered, answered ? "answered" : "closed"};
  }

 private:
  std::string Field(std::string_view key) const { return ReplaceAll(target_.Text(key), kMarkPlaceholder, mark_); }
  std::string Site() const { return target_.Has("site") ? Field("site") : host_; }

  Result<Endpoint> Peer() const {
    const bool known = route_.name == "address" && target_.Has("address");
    return Endpoint{TRY(LookUp(known ? Field("address") : host_, route_.open, deadline_)), port_};
  }

  Result<Channel> OpenStream() {
    if (route_.proxy != nullptr && turn_) {
      Channel channel = TRY(ConnectToProxy(*route_.proxy, *turn_));
      if (route_.name != "proxy") TRY(OpenTunnel(channel, *route_.proxy, host_, port_, Field("user_info")));
      return channel;
    }
    const Endpoint peer = TRY(Peer());
    const std::string opening = Field("opening");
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
    return port_ == 80 ? whole.substr(0, whole.rfind(':')) : whole;
  }

  std::string RequestText(const std::string& host, const std::string& site, const std::string& path, bool last) const {
    std::string text = (target_.Has("method") ? Field("method") : "GET") + " ";
    const bool absolute = route_.name == "proxy";
    if (absolute) text += "http://" + (target_.Has("user_info") ? Field("user_info") + "@" : "") + Authority(host);
    text += path + " HTTP/1.1\r\nHost: " + Authority(site) + "\r\nUser-Agent: cellcheck\r\n";
    if (absolute) text += route_.proxy->AuthorizationHeader();
    for (const std::string& header : target_.Texts("header")) text += header + "\r\n";
    if (target_.Has("method")) text += "Content-Length: " + std::to_string(Field("body").size()) + "\r\n";
    return text + (last ? "Connection: close" : "Connection: keep-alive") + "\r\n\r\n" + Field("body");
  }

  Result<Delivery> Request(const Channel& channel) const {
    const std::string path = target_.Has("path") ? Field("path") : "/" + mark_;
    const std::string second = Field("second_site");
    HttpAnswer answer = TRY(AskHttp(channel, RequestText(host_, Site(), second.empty() ? path : "/", second.empty())));
    if (!second.empty() && answer.from_decoy) answer = TRY(AskHttp(channel, RequestText(second, second, path, true)));
    const std::string status = answer.status == 0 ? "closed" : "status " + std::to_string(answer.status);
    return Delivery{answer.from_decoy, status, std::move(answer.body)};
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
    return Delivery{true, "answered"};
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

  const Record& target_;
  const Route& route_;
  const std::string& mark_;
  uint16_t port_;
  std::string host_;
  Deadline deadline_;
  std::optional<Turn> turn_;
};

}  // namespace

bool Route::Carries(const Record& target) const {
  if (name == "address") return target.Has("address");
  if (proxy == nullptr) return true;
  if (target.Has("opening") || !target.Has("host") || target.type == "icmp") return false;
  if (name == "proxy") return target.type == "http";
  return name == "socks" ? !target.Has("user_info") : target.type != "udp" && target.type != "dns";
}

Result<Delivery> Deliver(const Record& target, const Route& route, const std::string& mark) {
  const Turn turn(attempts_at_once);
  const auto go = [&](const Record& to) -> Result<Delivery> {
    Result<Delivery> outcome = Courier(to, route, mark).Go();
    if (outcome || outcome.error().code != ETIMEDOUT) return outcome;
    TRY(WaitingWorked());
    return route.proxy != nullptr && ProxyFellBehind() ? Fail("the proxy was too busy to answer", EBUSY) : outcome;
  };
  Delivery delivery = TRY(go(target));
  std::optional<Record> next = DecodeRecord(target.Text("then"));
  if (!next || !delivery.answered) return delivery;
  if (next->Has("echo_as")) next->Add("header", next->Text("echo_as") + ": " + delivery.body);
  return go(*next);
}

}  // namespace cellcheck
