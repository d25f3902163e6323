// What a buyer should know before relying on a certificate.
#pragma once

#include <optional>

#include "core/contract/contract.h"
#include "reports/certificate/statement.h"

namespace cellcheck {

// What the stage saw the job's system calls go to. Absent if it could not see, or did not look.
std::optional<KernelBoundary> KernelSeen(const Contract& contract, const Claim& claim, const Report& report);

// Sentences, not escaped yet: where the vendor's words and the run differ, the contract's loose clauses, the run's
// notes.
Strings WarningsOf(const Contract& contract, const Claim& claim, const Report& report);

}  // namespace cellcheck
