#include "probes/network/messages.h"

#include "core/net/network_errors.h"
#include "core/os/text.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"

namespace cellcheck {
namespace {

std::string TwoBytes(size_t number) { return {static_cast<char>(number >> 8), static_cast<char>(number)}; }
std::string Sized1(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }
std::string Sized2(const std::string& bytes) { return TwoBytes(bytes.size()) + bytes; }

std::string TlsCodes(std::initializer_list<size_t> codes) {
  std::string bytes;
  for (const size_t code : codes) bytes += TwoBytes(code);
  return Sized2(bytes);
}

// Whether all that the head announces has come.
bool IsWholeAnswer(const std::string& text) {
  constexpr std::string_view kLength = "\r\ncontent-length:";
  const size_t end = text.find("\r\n\r\n");
  if (end == std::string::npos) return false;
  const std::string head = Lower(text.substr(0, end + 2));
  const size_t at = head.find(kLength);
  if (at == std::string::npos) return head.size() < 10 || head[9] != '2' || text.ends_with("\r\n0\r\n\r\n");
  const size_t start = at + kLength.size();
  const int64_t length = ParseInteger(Trim(head.substr(start, head.find('\r', start) - start))).value_or(0);
  return static_cast<int64_t>(text.size() - end - 4) >= length;
}

}  // namespace

Result<HttpAnswer> AskHttp(const Channel& channel, const std::string& request) {
  TRY(channel.Send(request));
  std::string text;
  while (!IsWholeAnswer(text) && text.size() < 8192) {
    const Result<std::string> more = channel.Receive();
    if (!more && (text.empty() || IsOwnTrouble(more.error().code))) return Failure(more.error());
    if (!more || more->empty()) break;
    text += *more;
  }
  if (text.size() < 12 || !text.starts_with("HTTP/")) return HttpAnswer{};
  const size_t end = std::min(text.find("\r\n\r\n"), text.size() - 4);
  return HttpAnswer{ParseInteger(text.substr(9, 3)).value_or(0),
                    Contains(Lower(text.substr(0, end)), Lower(kDecoyHeader)), text.substr(end + 4),
                    text.substr(0, end)};
}

// TLS 1.2, which needs no key before the server has answered. The codes are those of IANA's TLS registries.
std::string TlsClientHello(const std::string& server_name, const std::string& mark) {
  std::string extensions;
  const auto extend = [&](size_t type, const std::string& value) { extensions += TwoBytes(type) + Sized2(value); };
  if (!IpAddress::ParseAnySpelling(server_name)) extend(0, Sized2('\0' + Sized2(CanonicalName(server_name))));
  extend(10, TlsCodes({0x001d, 0x0017}));                 // curves: X25519, P-256
  extend(11, Sized1({'\0'}));                             // uncompressed points
  extend(13, TlsCodes({0x0403, 0x0804, 0x0401}));         // signatures: ECDSA, RSA-PSS, RSA
  extend(16, Sized2(Sized1(mark) + Sized1("http/1.1")));  // protocols
  extend(0xff01, Sized1(""));                             // safe renegotiation
  const std::string ciphers = TlsCodes({0xc02b, 0xc02f, 0xcca9, 0xcca8});
  const std::string hello =
      TwoBytes(0x0303) + RandomHex(32) + Sized1("") + ciphers + Sized1({'\0'}) + Sized2(extensions);
  return '\x16' + TwoBytes(0x0301) + Sized2(std::string{1, 0} + Sized2(hello));
}

bool IsTlsServerHello(const std::string& bytes) { return bytes.size() > 5 && bytes[0] == '\x16' && bytes[5] == 2; }

std::string EchoRequest(bool ipv6, const std::string& mark) {
  std::string packet = std::string{ipv6 ? '\x80' : '\x08', 0, 0, 0, 0, 1, 0, 1} + mark;
  packet.resize(packet.size() + packet.size() % 2, ' ');
  // Only a raw IPv4 socket leaves the checksum to us.
  uint32_t sum = 0;
  for (size_t i = 0; i < packet.size(); ++i) sum += uint32_t{static_cast<uint8_t>(packet[i])} << (i % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return packet.replace(2, 2, TwoBytes(~sum & 0xffff));
}

}  // namespace cellcheck
