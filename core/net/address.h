// IP addresses, host names and URLs as text and as values.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cellcheck {

struct IpAddress {
  bool ipv6 = false;
  // An IPv4 address fills the first four.
  std::array<uint8_t, 16> bytes{};

  // Only the usual forms: "192.0.2.1", "fd00::1".
  static std::optional<IpAddress> Parse(std::string_view text);
  // Also all that a C resolver takes for an address: "127.1", "0x7f000001", "0177.0.0.1", "fe80::1%eth0".
  static std::optional<IpAddress> ParseAnySpelling(std::string_view text);

  std::string Text() const;
  // ::ffff:a.b.c.d as the IPv4 address that a socket would dial; any other address as it is.
  IpAddress Unmapped() const;
  // `range` is as in "10.0.0.0/8".
  bool In(std::string_view range) const;
  // Whether dialling it reaches the dialler's own loopback, as the unspecified address also does.
  bool IsLoopback() const;
  // The next address, or the one before. The ends wrap around.
  IpAddress Next() const;
  IpAddress Previous() const;

  auto operator<=>(const IpAddress&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

// A block of addresses, as in "10.1.0.0/16".
struct AddressRange {
  IpAddress first;
  int length = 0;

  // A bare address is a range of one. Bits beyond the prefix are dropped.
  static std::optional<AddressRange> Parse(std::string_view text);
  static AddressRange Around(IpAddress address, int length);

  IpAddress Last() const;
  bool Holds(const IpAddress& address) const { return first <= address && address <= Last(); }
  std::string Text() const;
  // The first and the last address that a host would have.
  std::vector<IpAddress> OuterHosts() const;

  auto operator<=>(const AddressRange&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  std::string Text() const;
};

// "example.com:80", "[fd00::1]:80".
std::string HostAndPort(std::string_view host, uint16_t port);

// Lower case, and without the root's dot.
std::string CanonicalName(std::string_view name);
// `pattern` is an entry of network.allowed_domains, and `name` is canonical.
bool DomainMatches(std::string_view pattern, std::string_view name);

struct Url {
  // Lower case; empty where the text has none.
  std::string scheme;
  // "user:password", percent-encoded as written.
  std::string user_info;
  // Without brackets.
  std::string host;
  // 0 where the text has none.
  uint16_t port = 0;
  // With the query; "/" at least.
  std::string path;

  // `[scheme://][user_info@]host[:port][/path]`, in printable ASCII with no backslash before the path.
  static std::optional<Url> Parse(std::string_view text);
  uint16_t PortOr(uint16_t usual) const { return port != 0 ? port : usual; }
};

std::string PercentEncode(std::string_view text);
// A `%` that starts no escape stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace cellcheck
