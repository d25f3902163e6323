#include "core/net/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "core/os/text.h"

namespace cellcheck {
namespace {

int BitsOf(const IpAddress& address) { return address.ipv6 ? 128 : 32; }

IpAddress WithHostBits(IpAddress address, int length, bool set) {
  for (int bit = length; bit < BitsOf(address); ++bit) {
    uint8_t& byte = address.bytes.at(static_cast<size_t>(bit / 8));
    byte = static_cast<uint8_t>(set ? byte | 0x80 >> bit % 8 : byte & ~(0x80 >> bit % 8));
  }
  return address;
}

bool IsVisibleAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) { return letter > ' ' && letter < 0x7f; });
}

bool ReadUrlAuthority(std::string_view authority, Url& url) {
  size_t host_end = std::min(authority.find(':'), authority.size());
  url.host = authority.substr(0, host_end);
  if (authority.starts_with('[')) {
    host_end = authority.find(']') + 1;
    if (host_end == 0) return false;
    url.host = authority.substr(1, host_end - 2);
    if (!Contains(url.host, ":") || !IpAddress::ParseAnySpelling(url.host)) return false;
  }
  if (url.host.empty() || url.host.find_first_of("[]") != std::string::npos) return false;
  const std::string_view rest = authority.substr(host_end);
  if (rest.empty()) return true;
  if (rest[0] != ':' || rest.find_first_not_of("0123456789", 1) != std::string_view::npos) return false;
  const int64_t port = ParseInteger(rest.substr(1)).value_or(0);
  url.port = static_cast<uint16_t>(port);
  return port >= 1 && port <= UINT16_MAX;
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  IpAddress address{.ipv6 = Contains(text, ":")};
  if (!IsVisibleAscii(text)) return std::nullopt;
  if (inet_pton(address.ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) != 1) return {};
  return address;
}

std::optional<IpAddress> IpAddress::ParseAnySpelling(std::string_view text) {
  if (Contains(text, ":")) return Parse(text.substr(0, text.find('%')));
  in_addr legacy{};
  if (!IsVisibleAscii(text) || inet_aton(CanonicalName(text).c_str(), &legacy) == 0) return std::nullopt;
  IpAddress address;
  std::memcpy(address.bytes.data(), &legacy, sizeof legacy);
  return address;
}

std::string IpAddress::Text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(ipv6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
  return text.data();
}

IpAddress IpAddress::Unmapped() const {
  if (!In("::ffff:0:0/96")) return *this;
  return {false, {bytes[12], bytes[13], bytes[14], bytes[15]}};
}

bool IpAddress::In(std::string_view range) const {
  const size_t slash = range.find('/');
  const std::optional<IpAddress> base = Parse(range.substr(0, slash));
  if (!base || base->ipv6 != ipv6) return false;
  const auto bits =
      static_cast<size_t>(std::clamp<int64_t>(ParseInteger(range.substr(slash + 1)).value_or(128), 0, 128));
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((bytes[bit / 8] ^ base->bytes[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool IpAddress::IsLoopback() const {
  const IpAddress plain = Unmapped();
  return plain.In("127.0.0.0/8") || plain.In("0.0.0.0/32") || plain.In("::/127");
}

IpAddress IpAddress::Next() const {
  IpAddress next = *this;
  for (size_t i = ipv6 ? 16 : 4; i > 0; --i) {
    if (++next.bytes.at(i - 1) != 0) break;
  }
  return next;
}

IpAddress IpAddress::Previous() const {
  IpAddress previous = *this;
  for (size_t i = ipv6 ? 16 : 4; i > 0; --i) {
    if (previous.bytes.at(i - 1)-- != 0) break;
  }
  return previous;
}

std::optional<AddressRange> AddressRange::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> address = IpAddress::Parse(text.substr(0, slash));
  if (!address) return std::nullopt;
  const int64_t length =
      slash == std::string_view::npos ? BitsOf(*address) : ParseInteger(text.substr(slash + 1)).value_or(-1);
  if (length < 0 || length > BitsOf(*address)) return std::nullopt;
  return Around(*address, static_cast<int>(length));
}

AddressRange AddressRange::Around(IpAddress address, int length) {
  return {WithHostBits(address, length, false), length};
}

IpAddress AddressRange::Last() const { return WithHostBits(first, length, true); }

std::string AddressRange::Text() const { return first.Text() + "/" + std::to_string(length); }

std::vector<IpAddress> AddressRange::OuterHosts() const {
  if (length == BitsOf(first)) return {first};
  if (length + 1 == BitsOf(first)) return {first, Last()};
  return {first.Next(), Last().Previous()};
}

std::string Endpoint::Text() const { return HostAndPort(address.Text(), port); }

std::string HostAndPort(std::string_view host, uint16_t port) {
  const std::string text(host);
  return (Contains(host, ":") ? "[" + text + "]" : text) + ":" + std::to_string(port);
}

std::string CanonicalName(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  return Lower(name);
}

bool DomainMatches(std::string_view pattern, std::string_view name) {
  if (!pattern.starts_with("*.")) return name == pattern;
  return name.size() >= pattern.size() && name.ends_with(pattern.substr(1));
}

std::optional<Url> Url::Parse(std::string_view text) {
  if (!IsVisibleAscii(text)) return std::nullopt;
  Url url;
  if (const size_t end = text.find("://"); end != std::string_view::npos && end == text.find_first_of(":/?#@")) {
    url.scheme = Lower(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  // Parsers disagree on where the host ends when there is one.
  if (Contains(authority, "\\")) return std::nullopt;
  url.path = text.substr(0, text.find('#')).substr(authority.size());
  if (!url.path.starts_with('/')) url.path.insert(0, "/");
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.user_info = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  if (!ReadUrlAuthority(authority, url)) return std::nullopt;
  return url;
}

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  for (const char& letter : text) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') || Contains("-._~", {&letter, 1});
    encoded += plain ? std::string(1, letter) : "%" + Hex({&letter, 1});
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view digits = text.substr(i + 1, 2);
    const bool escape = text[i] == '%' && digits.size() == 2 &&
                        digits.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    decoded += escape ? static_cast<char>(ParseInteger(digits, 16).value_or(0)) : text[i];
    if (escape) i += 2;
  }
  return decoded;
}

}  // namespace cellcheck
