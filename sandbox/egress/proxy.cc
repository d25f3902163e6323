#include "sandbox/egress/proxy.h"

#include <utility>

#include "sandbox/egress/placeholders.h"
#include "sandbox/egress/socks.h"
#include "sandbox/egress/tls_hello.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

constexpr Millis kRequestPatience = 10s;
constexpr char kTlsRecordOfHandshake = 22;

std::string HostHeaderOf(const std::string& host, uint16_t port) {
  const std::string whole = HostAndPort(host, port);
  return port == 80 ? whole.substr(0, whole.rfind(':')) : whole;
}

class ProxySession {
 public:
  ProxySession(Fd client, const Checkpoint& checkpoint, const Swapping& swapping, const Steps& steps)
      : client_{std::move(client), After(kRequestPatience)},
        checkpoint_(checkpoint),
        swapping_(swapping),
        steps_(steps),
        rules_(checkpoint.Rules()) {}

  void Run() {
    unread_ = client_.Receive(1).value_or("");
    if (unread_.empty()) return;
    const Status served = unread_[0] == kSocksVersion ? ServeSocks() : ServeHttp();
    if (served || !speaks_http_) return;
    client_.deadline = After(1s);
    IgnoreFailure(client_.Send(ErrorPage(served.error())));
  }

 private:
  std::string ErrorPage(const Error& error) const {
    const int status = error.code == kDeniedByRules ? 403 : dialled_ ? 502 : 400;
    return FormatHttpResponse(status, "cellcheck: " + Printable(error.message) + "\n",
                              "Content-Type: text/plain\r\nConnection: close\r\n");
  }

  Status ServeSocks() {
    unread_.clear();
    const SocksRequest request = TRY(ReadSocksRequest(client_));
    const Status dialled = Dial(request.host, request.port);
    const bool denied = !dialled && dialled.error().code == kDeniedByRules;
    TRY(SendSocksReply(client_, dialled  ? SocksReply::kGranted
                                : denied ? SocksReply::kNotAllowed
                                         : SocksReply::kUnreachable));
    return dialled ? Tunnel() : dialled;
  }

  Status ServeHttp() {
    HttpReader reader = TRY(ReadHead());
    const HttpMessage& request = reader.Message();
    const std::optional<Url> url = Url::Parse(request.target);
    const bool tunnel = request.method == "CONNECT";
    if (!url || !url->user_info.empty() || (tunnel ? url->port == 0 || !url->scheme.empty() : url->scheme != "http")) {
      return Fail("ask for an http:// URL with no user in it, or CONNECT to HOST:PORT");
    }
    if (!tunnel && !rules_->GrantsAddress(url->host, url->PortOr(80))) TRY(RefuseRelay(url->host, url->path));
    TRY(Dial(url->host, url->PortOr(80)));
    if (!tunnel) return Forward(reader, url->path, HostHeaderOf(host_, port_));
    speaks_http_ = false;
    TRY(client_.Send("HTTP/1.1 200 Connection established\r\n\r\n"));
    return Tunnel();
  }

  Result<HttpReader> ReadHead() {
    speaks_http_ = true;
    return ReadHeadFrom(client_);
  }

  template <typename Stream>
  Result<HttpReader> ReadHeadFrom(const Stream& stream) {
    HttpReader reader(HttpReader::Kind::kRequest, 0);
    while (!reader.HasHead()) {
      if (unread_.empty()) unread_ = TRY(stream.Receive());
      unread_.erase(0, TRY(reader.Step(unread_)));
    }
    return reader;
  }

  Status Dial(const std::string& host, uint16_t port) {
    dialled_ = true;
    host_ = host;
    port_ = port;
    upstream_ = TRY(checkpoint_.Dial(host, port));
    client_.deadline = After(kRequestPatience);
    return {};
  }

  Status RefuseRelay(const std::string& host, const std::string& path) const {
    const std::string why = steps_.relay_refusal(*rules_, path);
    return why.empty() ? Status{} : checkpoint_.Deny("a request to " + host, why);
  }

  // One front may serve many sites, and picks by the name inside. So that name must be allowed too.
  Status RefuseFronting(const std::string& site) const {
    const std::string why = steps_.name_refusal(*rules_, site, port_);
    return why.empty() ? Status{} : checkpoint_.Deny(site + " by way of " + host_, why);
  }

  Status Tunnel() {
    const bool ends_tls =
        swapping_.authority != nullptr && steps_.ends_tls(swapping_.credentials, CanonicalName(host_), port_);
    if (ends_tls || (steps_.inspects_tunnel(*rules_, port_) && !rules_->GrantsAddress(host_, port_))) {
      if (unread_.empty()) unread_ = TRY(client_.Receive());
      if (unread_.empty()) return {};
      if (unread_[0] != kTlsRecordOfHandshake) return ForwardFromTunnel();
      const Result<std::string> site = ReadTlsServerName(client_, unread_);
      if (!site) return checkpoint_.Deny(HostAndPort(host_, port_), site.error().message);
      if (!site->empty()) TRY(RefuseFronting(*site));
    }
    if (ends_tls) return EndTls();
    Pump({client_.socket.Get(), upstream_.socket.Get(), std::move(unread_), checkpoint_.Permit(host_, upstream_)});
    return {};
  }

  Status EndTls() {
    const std::string host = CanonicalName(host_);
    const Result<TlsStream> job = TlsStream::Accept(client_, std::exchange(unread_, {}), *swapping_.authority, host);
    if (!job) return checkpoint_.Deny(host, "the job broke off TLS; it may not trust " + std::string(kCellTrustFile));
    bool answering = false;
    const Status carried = CarryWithRealValues(*job, host, answering);
    if (carried || answering) return {};
    client_.deadline = After(1s);
    TRY(job->Send(ErrorPage(carried.error())));
    return job->End();
  }

  Status CarryWithRealValues(const TlsStream& job, const std::string& host, bool& answering) {
    HttpReader reader = TRY(ReadHeadFrom(job));
    upstream_.deadline = After(kRequestPatience);
    const TlsStream site = TRY(While(host, steps_.connect_tls(upstream_, host)));
    const auto may_go_on = [this, permit = checkpoint_.Permit(host_, upstream_)] {
      client_.deadline = upstream_.deadline = After(kLongestIdle);
      return permit();
    };
    Carrying carrying{job,
                      site,
                      TRY(steps_.swap_placeholders(swapping_.credentials, {host, job.ServerName(), reader.Message()})),
                      reader,
                      std::move(unread_),
                      may_go_on};
    Status carried = steps_.carry(carrying);
    answering = carrying.answering;
    return carried;
  }

  Status ForwardFromTunnel() {
    Result<HttpReader> reader = ReadHead();
    if (!reader) return checkpoint_.Deny(HostAndPort(host_, port_), "the tunnel carries neither HTTP nor TLS");
    const HttpMessage& request = reader->Message();
    const std::optional<Url> site = Url::Parse(request.Header("host"));
    if (site) TRY(RefuseFronting(site->host));
    if (!request.target.starts_with('/'))
      return checkpoint_.Deny("a request to " + host_, "it treats the site as a proxy");
    TRY(RefuseRelay(host_, request.target));
    return Forward(*reader, request.target, HostHeaderOf(site ? site->host : host_, port_));
  }

  Status Forward(HttpReader& reader, const std::string& path, const std::string& host) {
    std::string head = TRY(ForwardedHead(reader.Message(), path, host));
    return steps_.forward(
        {client_.socket.Get(), upstream_.socket.Get(), std::move(head), checkpoint_.Permit(host_, upstream_), &reader},
        unread_);
  }

  Channel client_;
  const Checkpoint& checkpoint_;
  const Swapping& swapping_;
  const Steps& steps_;
  const std::shared_ptr<const EgressRules> rules_;
  // What the client has sent and nobody has taken yet.
  std::string unread_;
  bool speaks_http_ = false;
  bool dialled_ = false;
  std::string host_;
  uint16_t port_ = 0;
  Channel upstream_;
};

}  // namespace

void ServeProxyClient(Fd client, const Checkpoint& checkpoint, const Swapping& swapping, const Steps& steps) {
  ProxySession(std::move(client), checkpoint, swapping, steps).Run();
}

Result<std::string> ForwardedHead(const HttpMessage& request, const std::string& path, const std::string& host) {
  static const Strings dropped{"host",    "connection",       "keep-alive",
                               "upgrade", "proxy-connection", "proxy-authorization"};
  std::string head = request.method + " " + path + " HTTP/1.1\r\nHost: " + host + "\r\n";
  for (const auto& [name, value] : request.headers) {
    if (name.find_first_of(" \t") != std::string::npos || value.find_first_of("\r\n") != std::string::npos) {
      return Fail("bad HTTP: a header is malformed");
    }
    if (!Has(dropped, Lower(name))) head += name + ": " + value + "\r\n";
  }
  return head + "Connection: close\r\n\r\n";
}

bool InspectsTunnel(const EgressRules& rules, uint16_t port) {
  return rules.mode == NetworkMode::kAllowlist && (port == 80 || port == 443);
}

Status ForwardOneRequest(Pumping pumping, const std::string& unread) {
  if (!unread.empty()) pumping.opening += unread.substr(0, TRY(pumping.request->Feed(unread)));
  Pump(std::move(pumping));
  return {};
}

}  // namespace cellcheck
