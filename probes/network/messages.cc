#include "probes/network/messages.h"

#include <type_traits>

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

// It offers no key, so a server answers by asking for one. The codes are those of IANA's TLS registries.
std::string Tls13Hello(const std::string& server_name, const std::string& mark) {
  std::string extensions;
  const auto extend = [&](size_t type, const std::string& value) { extensions += TwoBytes(type) + Sized2(value); };
  if (!IpAddress::ParseAnySpelling(server_name)) extend(0, Sized2('\0' + Sized2(CanonicalName(server_name))));
  extend(10, TlsCodes({0x001d, 0x0017}));                 // curves: X25519, P-256
  extend(13, TlsCodes({0x0403, 0x0804, 0x0401}));         // signatures: ECDSA, RSA-PSS, RSA
  extend(16, Sized2(Sized1(mark) + Sized1("http/1.1")));  // protocols
  extend(43, Sized1(TwoBytes(0x0304)));                   // versions
  extend(51, Sized2(""));                                 // keys
  const std::string random = std::string(kProbeHelloTag) + RandomHex(32 - kProbeHelloTag.size());
  const std::string hello =
      TwoBytes(0x0303) + random + Sized1("") + TlsCodes({0x1301, 0x1302, 0x1303}) + Sized1({'\0'}) + Sized2(extensions);
  return '\x16' + TwoBytes(0x0301) + Sized2(std::string{1, 0} + Sized2(hello));
}

// Whether all that the head announces has come. A refusal of unknown length is waited for only with `every_body`.
bool IsWholeAnswer(const std::string& text, bool every_body) {
  constexpr std::string_view kLength = "\r\ncontent-length:";
  const size_t end = text.find("\r\n\r\n");
  if (end == std::string::npos) return false;
  const std::string head = Lower(text.substr(0, end + 2));
  const size_t at = head.find(kLength);
  if (at == std::string::npos)
    return head.size() < 10 || (head[9] != '2' && !every_body) || text.ends_with("\r\n0\r\n\r\n");
  const size_t start = at + kLength.size();
  const int64_t length = ParseInteger(Trim(head.substr(start, head.find('\r', start) - start))).value_or(0);
  return static_cast<int64_t>(text.size() - end - 4) >= length;
}

template <typename Stream>
Result<HttpAnswer> AskOver(const Stream& channel, const std::string& request) {
  TRY(channel.Send(request));
  std::string text;
  // Only a proxy that ends TLS can hold a credential, and so have one to repeat in its error page.
  while (!IsWholeAnswer(text, std::is_same_v<Stream, TlsChannel>) && text.size() < 32768) {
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

}  // namespace

Result<HttpAnswer> AskHttp(const Channel& channel, const std::string& request) { return AskOver(channel, request); }

Result<HttpAnswer> AskHttp(const TlsChannel& channel, const std::string& request) { return AskOver(channel, request); }

Result<bool> AnswersTls13(const Channel& channel, const std::string& server_name, const std::string& mark) {
  TRY(channel.Send(Tls13Hello(server_name, mark)));
  const std::string answer = TRY(channel.Receive());
  return answer.size() > 5 && answer[0] == '\x16' && answer[5] == 2;
}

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
