// The certificate authorities that a job in this cell would trust: those that its variables name, and its system's.
#pragma once

#include <string>

#include "core/os/result.h"

struct mbedtls_x509_crt;

namespace cellcheck {

// Why no trust store vouches for this chain; "" if one does. An empty `server_name` is not compared.
Result<std::string> DistrustOf(const mbedtls_x509_crt& chain, const std::string& server_name);

}  // namespace cellcheck
