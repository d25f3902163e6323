#include "core/http/http_client.h"

#include <fmt/core.h>
#include <netdb.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <memory>

namespace cellcheck {
namespace {

// TLS through memory buffers, so that every wait is the channel's and has its deadline.
class TlsClient {
 public:
  explicit TlsClient(const Channel& channel) : channel_(channel) {}

  Status Open(const std::string& host, bool verifies) {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (context && verifies) SSL_CTX_set_default_verify_paths(context.get());
    if (context) ssl_.reset(SSL_new(context.get()));
    if (!ssl_) return Fail("TLS could not be set up");
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_verify(ssl_.get(), verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    if (SSL_set1_host(ssl_.get(), host.c_str()) != 1) return Fail("TLS cannot verify the name " + host);
    if (!IpAddress::Parse(host)) SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
    if (TRY(Drive([&] { return SSL_connect(ssl_.get()); })) == 1) return {};
    const long verdict = verifies ? SSL_get_verify_result(ssl_.get()) : X509_V_OK;
    return Fail(verdict == X509_V_OK ? "the TLS handshake failed" : X509_verify_cert_error_string(verdict));
  }

  Status Send(std::string_view bytes) {
    const int sent = TRY(Drive([&] { return SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())); }));
    return sent > 0 ? Status{} : Fail("sending over TLS failed");
  }

  Result<std::string> Receive() {
    std::array<char, 4096> buffer{};
    const int count = TRY(Drive([&] { return SSL_read(ssl_.get(), buffer.data(), buffer.size()); }));
    return std::string(buffer.data(), static_cast<size_t>(std::max(count, 0)));
  }

 private:
  template <typename Call>
  Result<int> Drive(Call call) {
    while (true) {
      const int result = call();
      const bool wants_more = SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ;
      std::string out(BIO_ctrl_pending(SSL_get_wbio(ssl_.get())), '\0');
      BIO_read(SSL_get_wbio(ssl_.get()), out.data(), static_cast<int>(out.size()));
      TRY(channel_.Send(out));
      if (!wants_more) return result;
      if (Passed(channel_.deadline)) return FailWithCode(ETIMEDOUT, "receiving");
      const std::string in = TRY(channel_.Receive());
      if (in.empty()) return 0;
      BIO_write(SSL_get_rbio(ssl_.get()), in.data(), static_cast<int>(in.size()));
    }
  }

  const Channel& channel_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{nullptr, SSL_free};
};

template <typename Stream>
Result<HttpMessage> ExchangeHttp(Stream& stream, const std::string& request, Deadline deadline) {
  TRY(stream.Send(request));
  HttpReader reader(HttpReader::Kind::kResponse, size_t{1} << 20);
  while (!reader.Complete()) {
    TRY(reader.Feed(TRY(stream.Receive())));
    if (!reader.Complete() && Passed(deadline)) return FailWithCode(ETIMEDOUT, "receiving");
  }
  return reader.Message();
}

}  // namespace

Result<std::vector<IpAddress>> ResolveName(const std::string& name) {
  if (const std::optional<IpAddress> literal = IpAddress::Parse(name)) return std::vector{*literal};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(name.c_str(), nullptr, &hints, &first); code != 0) {
    return Fail("looking up " + name + ": " + gai_strerror(code));
  }
  std::vector<IpAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    addresses.push_back(EndpointOf(each->ai_addr).address);
  }
  freeaddrinfo(first);
  return addresses;
}

Result<HttpMessage> Fetch(const HttpCall& call) {
  const std::optional<Url> url = Url::Parse(call.url);
  if (!url || (url->scheme != "http" && url->scheme != "https")) return Fail("it is not an http or https URL", EINVAL);
  const bool secure = url->scheme == "https";
  const uint16_t port = url->PortOr(secure ? 443 : 80);
  Result<Channel> channel = Fail(url->host + " has no address");
  for (const IpAddress& address : TRY(ResolveName(url->host))) {
    if (!channel) channel = ConnectTo({address, port}, call.deadline);
  }
  if (!channel) return Failure(channel.error());
  std::string authority = HostAndPort(url->host, port);
  if (url->port == 0) authority.erase(authority.rfind(':'));
  const std::string request =
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", call.method,
                  url->path, authority, call.body.size(), call.headers, call.body);
  if (!secure) return ExchangeHttp(*channel, request, call.deadline);
  TlsClient tls(*channel);
  TRY(tls.Open(url->host, call.verifies_certificate));
  return ExchangeHttp(tls, request, call.deadline);
}

}  // namespace cellcheck
