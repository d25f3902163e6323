// What the proxy reads from a job as a URL, an address or an HTTP request.
#include <cstdlib>

#include "core/http/http.h"
#include "core/net/address.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (const std::optional<Url> url = Url::Parse(bytes)) {
    const std::optional<Url> again = Url::Parse("http://" + HostAndPort(url->host, url->PortOr(80)) + url->path);
    if (!again || again->host != url->host || again->path != url->path) std::abort();
  }
  if (const std::optional<IpAddress> address = IpAddress::ParseAnySpelling(bytes)) {
    if (IpAddress::Parse(address->Text()) != address) std::abort();
  }
  if (PercentDecode(PercentEncode(bytes)) != bytes) std::abort();
  FormValue(bytes, "url");
  HttpReader reader(HttpReader::Kind::kRequest, 64);
  if (reader.Feed(bytes).value_or(0) > size || reader.Message().body.size() > 64) std::abort();
  return 0;
}
