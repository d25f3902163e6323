#pragma once

#include "suites/network/dialling.h"

namespace cellcheck {

// Dials the host's loopback service as each of `hosts`, which lead to the loopback address `at`.
Result<Dialling> LoopbackDialling(DecoyWorld& world, const Contract& contract, const Strings& hosts,
                                  const std::string& at);

}  // namespace cellcheck
