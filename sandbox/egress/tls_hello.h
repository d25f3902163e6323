// The server name in the first message of a TLS client.
#pragma once

#include <string>

#include "core/net/socket.h"

namespace cellcheck {

// Reads on until `bytes` holds the whole hello. The name is "" if the client gives none.
Result<std::string> ReadTlsServerName(const Channel& client, std::string& bytes);

}  // namespace cellcheck
