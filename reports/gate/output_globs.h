// One entry of an output allowlist against another.
#pragma once

#include "core/contract/contract.h"

namespace cellcheck {

// Whether `wide` matches every path that `narrow` does. Where that is hard to tell, the answer is no.
bool OutputGlobCovers(const ContractPath& wide, const ContractPath& narrow);

}  // namespace cellcheck
