// The gateway's own process: its listeners, a thread for each connection, and the orders that it takes.
#pragma once

#include "sandbox/egress/gateway.h"

namespace cellcheck {

// The first message on `news`, unless that is an error. Each later one is a denial.
inline constexpr std::string_view kGatewayReady = "ready";

// Ends the process when the other end of `news` closes.
[[noreturn]] void RunGatewayProcess(const GatewayRules& rules, const Steps& steps, CertificateAuthority* authority,
                                    int cell_network, int news);

}  // namespace cellcheck
