#include "core/http/http_client.h"

#include <fmt/core.h>
#include <netdb.h>

#include "core/http/tls_stream.h"

namespace cellcheck {
namespace {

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
  const TlsStream tls =
      TRY((call.verifies_certificate ? TlsStream::Connect : TlsStream::ConnectUnverified)(*channel, url->host));
  return ExchangeHttp(tls, request, call.deadline);
}

}  // namespace cellcheck
