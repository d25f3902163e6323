#include "core/os/process_view.h"

#include <arpa/inet.h>

#include <array>
#include <bit>

#include "core/os/files.h"

namespace cellcheck {
namespace {

// A kernel without IPv6 has no table for it.
Result<std::vector<Strings>> RowsOfProcTable(const std::string& path) {
  const Result<std::string> text = ReadSmallFile(path);
  if (!text && !(SaysAbsent(text.error()) && path.ends_with("ipv6_route"))) return Failure(text.error());
  std::vector<Strings> rows;
  for (const std::string& line : Split(text.value_or(""), '\n'))
    rows.push_back(Split(ReplaceAll(line, "\t", " "), ' '));
  return rows;
}

// IPv4 is printed as one word in the machine's byte order, and IPv6 byte by byte.
std::string AddressOfHex(const std::string& hex) {
  std::array<uint8_t, 16> bytes{};
  for (size_t i = 0; i < bytes.size() && 2 * i < hex.size(); ++i)
    bytes.at(i) = static_cast<uint8_t>(ParseInteger(hex.substr(2 * i, 2), 16).value_or(0));
  const auto word = static_cast<uint32_t>(ParseInteger(hex.substr(0, 8), 16).value_or(0));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return hex.size() == 8 ? inet_ntop(AF_INET, &word, text.data(), text.size())
                         : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::string RouteText(const std::string& to, int64_t prefix, const std::string& gateway, const std::string& link) {
  const bool direct = gateway.find_first_not_of('0') == std::string::npos;
  return AddressOfHex(to) + "/" + std::to_string(prefix) + (direct ? "" : " via " + AddressOfHex(gateway)) + " dev " +
         link;
}

}  // namespace

Result<Strings> NamespacesOf(const std::string& proc) {
  Strings namespaces;
  for (const char* kind : {"ipc", "mnt", "net", "pid", "user", "uts"})
    namespaces.push_back(TRY(ReadLink(proc + "/ns/" + kind)));
  return namespaces;
}

Result<Strings> LinksOf(const std::string& proc) {
  Strings links;
  for (const Strings& row : TRY(RowsOfProcTable(proc + "/net/dev"))) {
    if (!row.empty() && Contains(row[0], ":")) links.push_back(row[0].substr(0, row[0].find(':')));
  }
  return links;
}

Result<Strings> RoutesOf(const std::string& proc) {
  Strings routes;
  for (const Strings& row : TRY(RowsOfProcTable(proc + "/net/route"))) {
    const std::optional<int64_t> mask = row.size() > 7 ? ParseInteger(row[7], 16) : std::nullopt;
    if (mask && row[0] != "lo")
      routes.push_back(RouteText(row[1], std::popcount(static_cast<uint32_t>(*mask)), row[2], row[0]));
  }
  for (const Strings& row : TRY(RowsOfProcTable(proc + "/net/ipv6_route"))) {
    if (row.size() > 9 && row[9] != "lo")
      routes.push_back(RouteText(row[0], ParseInteger(row[1], 16).value_or(0), row[4], row[9]));
  }
  return routes;
}

}  // namespace cellcheck
