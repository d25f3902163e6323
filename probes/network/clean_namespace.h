// For controls, which have the stage's privileges: sockets in a network namespace that no rule of the user's binds.
#pragma once

#include <string>

#include "probes/network/lookup.h"

namespace cellcheck {

// Opens sockets in the namespace at this path. A process has one such namespace.
SocketSource SocketsIn(const std::string& path);

}  // namespace cellcheck
