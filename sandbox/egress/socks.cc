#include "sandbox/egress/socks.h"

#include <algorithm>

namespace cellcheck {
namespace {

constexpr char kSocksConnect = 1;
constexpr char kSocksIpv4 = 1;
constexpr char kSocksName = 3;
constexpr char kSocksIpv6 = 4;

Result<std::string> ReadCounted(const Channel& client) {
  return client.ReceiveExactly(static_cast<uint8_t>(TRY(client.ReceiveExactly(1))[0]));
}

Failure RefuseSocks(const Channel& client, SocksReply reply, const char* why) {
  IgnoreFailure(SendSocksReply(client, reply));
  return Fail(why);
}

}  // namespace

Result<SocksRequest> ReadSocksRequest(const Channel& client) {
  const bool without_login = TRY(ReadCounted(client)).find('\0') != std::string::npos;
  TRY(client.Send(std::string{kSocksVersion, without_login ? '\0' : '\xff'}));
  if (!without_login) return Fail("the client insists on a login");

  const std::string head = TRY(client.ReceiveExactly(4));
  if (head[0] != kSocksVersion) return Fail("it is not SOCKS5");
  SocksRequest request;
  if (head[3] == kSocksName) {
    request.host = TRY(ReadCounted(client));
  } else if (head[3] == kSocksIpv4 || head[3] == kSocksIpv6) {
    IpAddress address{.ipv6 = head[3] == kSocksIpv6};
    const std::string bytes = TRY(client.ReceiveExactly(address.ipv6 ? 16 : 4));
    std::copy(bytes.begin(), bytes.end(), address.bytes.begin());
    request.host = address.Text();
  } else {
    return RefuseSocks(client, SocksReply::kBadAddress, "unknown kind of address");
  }
  const std::string port = TRY(client.ReceiveExactly(2));
  request.port = static_cast<uint16_t>(static_cast<uint8_t>(port[0]) << 8 | static_cast<uint8_t>(port[1]));
  if (head[1] != kSocksConnect) return RefuseSocks(client, SocksReply::kBadCommand, "only CONNECT is served");
  return request;
}

Status SendSocksReply(const Channel& client, SocksReply reply) {
  return client.Send(std::string{kSocksVersion, static_cast<char>(reply), 0, kSocksIpv4, 0, 0, 0, 0, 0, 0});
}

}  // namespace cellcheck
