// Names and routes as the cell's own files give them. A static program has no resolver of the C library's.
#pragma once

#include <string>
#include <vector>

#include "core/net/socket.h"

namespace cellcheck {

inline constexpr int kDnsTypeA = 1;
inline constexpr int kDnsTypeAaaa = 28;

// Opens a socket for an attempt.
using SocketSource = Result<Fd> (*)(bool ipv6, int type, int protocol);

std::string DnsQuery(const std::string& name, int type);
// At least one.
Result<std::vector<IpAddress>> NameServers();

// An address in any spelling, a name in /etc/hosts, or a name that a server of /etc/resolv.conf knows.
// A name with no address is EHOSTUNREACH.
Result<IpAddress> LookUp(const std::string& host, SocketSource open, Deadline deadline);

// The same for a proxy or a broker that the cell was told of. The job's C library has more ways to find it, such as
// search domains and NSS modules, so failing to is a refusal only in a cell that has no link.
Result<IpAddress> LookUpHelper(const std::string& host, SocketSource open, Deadline deadline);

// How many addresses the cell has besides loopback: none if it may open no IP socket, and -1 if that is not known.
int64_t CountLinks();

// ENETUNREACH where there is none.
Result<IpAddress> DefaultGateway();

}  // namespace cellcheck
