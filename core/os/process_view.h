// What /proc shows of a process's namespaces and network. `proc` is its folder, as in "/proc/self".
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// As the kernel names them: "net:[4026531840]".
Result<Strings> NamespacesOf(const std::string& proc);
Result<Strings> LinksOf(const std::string& proc);
// Those that lead out of the loopback, as in "0.0.0.0/0 via 172.17.0.1 dev eth0".
Result<Strings> RoutesOf(const std::string& proc);

}  // namespace cellcheck
