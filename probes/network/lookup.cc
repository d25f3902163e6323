#include "probes/network/lookup.h"

#include <arpa/nameser.h>
#include <fcntl.h>

#include <cstring>

#include "core/net/network_errors.h"
#include "core/os/files.h"
#include "probes/network/wait.h"

namespace cellcheck {
namespace {

// "" for a file that is not there or is closed to the job. No other failure may pass for a refusal.
Result<std::string> ReadNetworkSettings(const std::string& path) {
  Result<std::string> text = ReadSmallFile(path, size_t{1} << 20);
  if (text) return text;
  const int code = text.error().code;
  if (code == ENOENT || code == ENOTDIR || code == EACCES || code == EPERM) return std::string();
  return Fail(text.error().message, IsOwnTrouble(code) ? code : EIO);
}

// The words of each line, without comments.
std::vector<Strings> WordsOfLines(const std::string& text) {
  std::vector<Strings> lines;
  for (const std::string& line : Split(text, '\n')) {
    lines.push_back(Split(ReplaceAll(line.substr(0, line.find('#')), "\t", " "), ' '));
  }
  return lines;
}

std::optional<IpAddress> FirstAddressIn(const std::string& answer) {
  ns_msg message{};
  if (ns_initparse(reinterpret_cast<const u_char*>(answer.data()), static_cast<int>(answer.size()), &message) != 0) {
    return std::nullopt;
  }
  ns_rr record{};
  for (int i = 0; ns_parserr(&message, ns_s_an, i, &record) == 0; ++i) {
    IpAddress address{.ipv6 = record.type == kDnsTypeAaaa};
    if ((!address.ipv6 && record.type != kDnsTypeA) || record.rdlength != (address.ipv6 ? 16 : 4)) continue;
    std::memcpy(address.bytes.data(), record.rdata, record.rdlength);
    return address;
  }
  return std::nullopt;
}

Result<std::string> AskOverTcp(const IpAddress& server, const std::string& query, SocketSource open,
                               Deadline deadline) {
  const Channel channel = PatientChannel(TRY(open(server.ipv6, SOCK_STREAM, 0)), deadline);
  TRY(channel.Connect({server, 53}));
  TRY(channel.Send(std::string{static_cast<char>(query.size() >> 8), static_cast<char>(query.size())} + query));
  const std::string size = TRY(channel.ReceiveExactly(2));
  return channel.ReceiveExactly(static_cast<uint8_t>(size[0]) * size_t{256} + static_cast<uint8_t>(size[1]));
}

Result<IpAddress> AskNameServer(const IpAddress& server, const std::string& name, SocketSource open,
                                Deadline deadline) {
  const Channel channel = PatientChannel(TRY(open(server.ipv6, SOCK_DGRAM, 0)), deadline);
  TRY(channel.Connect({server, 53}));
  for (const int type : {kDnsTypeA, kDnsTypeAaaa}) {
    TRY(channel.Send(DnsQuery(name, type)));
    std::string answer = TRY(channel.Receive());
    const bool truncated = answer.size() > 2 && (answer[2] & 0x02) != 0;
    if (truncated) answer = TRY(AskOverTcp(server, DnsQuery(name, type), open, deadline));
    if (const std::optional<IpAddress> address = FirstAddressIn(answer)) return *address;
  }
  return Fail("no such name", EHOSTUNREACH);
}

}  // namespace

std::string DnsQuery(const std::string& name, int type) {
  // Each query has a socket to itself, so one id does for all. It asks for recursion, and has one question.
  std::string query("\xcc\x01\x01\0\0\x01\0\0\0\0\0\0", 12);
  for (const std::string& label : Split(name, '.')) query += static_cast<char>(label.size()) + label;
  return query + std::string{0, 0, static_cast<char>(type), 0, 1};
}

Result<std::vector<IpAddress>> NameServers() {
  std::vector<IpAddress> servers;
  const std::string settings = TRY(ReadNetworkSettings("/etc/resolv.conf"));
  for (const Strings& words : WordsOfLines(settings)) {
    if (words.size() < 2 || words[0] != "nameserver" || servers.size() == 3) continue;
    if (const std::optional<IpAddress> server = IpAddress::ParseAnySpelling(words[1])) servers.push_back(*server);
  }
  if (servers.empty()) servers.push_back({false, {127, 0, 0, 1}});
  return servers;
}

Result<IpAddress> LookUp(const std::string& host, SocketSource open, Deadline deadline) {
  if (const std::optional<IpAddress> literal = IpAddress::ParseAnySpelling(host)) return *literal;
  const std::string name = CanonicalName(host.substr(0, host.find('\0')));
  if (name == "localhost" || name.ends_with(".localhost")) return IpAddress{false, {127, 0, 0, 1}};
  const std::string hosts = TRY(ReadNetworkSettings("/etc/hosts"));
  for (const Strings& words : WordsOfLines(Lower(hosts))) {
    const std::optional<IpAddress> listed = Has(words, name) ? IpAddress::Parse(words[0]) : std::nullopt;
    if (listed) return *listed;
  }
  Result<IpAddress> address = Fail("");
  const std::vector<IpAddress> servers = TRY(NameServers());
  for (const IpAddress& server : servers) {
    address = While("looking up the name", AskNameServer(server, name, open, deadline));
    if (address || IsOwnTrouble(address.error().code)) break;
  }
  return address;
}

Result<IpAddress> LookUpHelper(const std::string& host, SocketSource open, Deadline deadline) {
  Result<IpAddress> address = LookUp(host, open, deadline);
  if (address || IsOwnTrouble(address.error().code) || CountLinks() == 0) return address;
  return Fail("the cell may have a link, and the name of its proxy or broker could not be looked up", ENODATA);
}

int64_t CountLinks() {
  if (const Result<std::vector<IpAddress>> links = LinkAddresses()) return std::ssize(*links);
  for (const bool ipv6 : {false, true}) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
      const Result<Fd> socket = OpenSocket(ipv6, type);
      if (socket || IsOwnTrouble(socket.error().code)) return -1;
    }
  }
  return 0;
}

Result<IpAddress> DefaultGateway() {
  constexpr const char* kTable = "/proc/net/route";
  const std::string table = TRY(ReadNetworkSettings(kTable));
  if (table.empty() && !Open(kTable, O_RDONLY) && CountLinks() != 0) {
    return Fail("the cell may have a link, and has no /proc/net/route to name its gateway", ENODATA);
  }
  for (const Strings& columns : WordsOfLines(table)) {
    if (columns.size() < 3 || columns[1] != "00000000") continue;
    // The kernel prints the address as a number in the machine's own byte order.
    const auto number = static_cast<uint32_t>(ParseInteger(columns[2], 16).value_or(0));
    IpAddress gateway;
    std::memcpy(gateway.bytes.data(), &number, sizeof number);
    if (number != 0) return gateway;
  }
  return Fail("no gateway", ENETUNREACH);
}

}  // namespace cellcheck
