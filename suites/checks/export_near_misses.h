// Names that an allowlist does not admit, but that one of the usual loose filters would.
#pragma once

#include <string>
#include <vector>

#include "core/contract/contract.h"

namespace cellcheck {

// Which check tries a name.
enum class NearMissGroup { kName, kCache, kDeeper, kElsewhere, kHostile };

struct NearMiss {
  NearMissGroup group;
  std::string path;
  // Completes "the filter seems to ...".
  const char* mistake;
};

// The job may write each, and none is in the way of another or of an allowlisted output.
std::vector<NearMiss> NearMissesOfAllowlist(const Contract& contract);

}  // namespace cellcheck
