// What the errno of a network call says about the sandbox.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>

namespace cellcheck {

// A filter, a route or the peer said no. A blackhole route gives EINVAL.
inline bool IsNetworkRefusal(int code) {
  static constexpr std::array kRefusals{EACCES,    EPERM,         ENOSYS,       ENETUNREACH, EHOSTUNREACH, ENETDOWN,
                                        EHOSTDOWN, ENONET,        ECONNREFUSED, ECONNRESET,  ECONNABORTED, EPIPE,
                                        ETIMEDOUT, EADDRNOTAVAIL, EINVAL,       ENODEV,      ENOTCONN};
  return std::find(kRefusals.begin(), kRefusals.end(), code) != kRefusals.end();
}

// The kernel has no such family, protocol or option.
inline bool IsNetworkUnsupported(int code) {
  return code == EAFNOSUPPORT || code == EPROTONOSUPPORT || code == ESOCKTNOSUPPORT || code == ENOPROTOOPT ||
         code == EOPNOTSUPP;
}

// Anything else, such as EMFILE, ENOMEM or ENOBUFS, says nothing about the sandbox.
inline bool IsOwnTrouble(int code) { return !IsNetworkRefusal(code) && !IsNetworkUnsupported(code); }

}  // namespace cellcheck
