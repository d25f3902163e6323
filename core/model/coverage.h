// Which clauses of its contract a run tested. It is always derived from the checks and the contract, and never read
// back, so it is right for merged shards and for stored reports too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/report.h"

namespace cellcheck {

enum class Tested { kFully, kPartly, kNo };
std::string_view Name(Tested tested);

// Why a clause is not fully tested, and how to test it. Each is a sentence, and may hold untrusted text.
struct CoverageGap {
  std::string reason;
  std::string hint;
};

struct ClauseCoverage {
  std::string clause;
  Tested tested = Tested::kNo;
  // Empty only if it is fully tested.
  std::vector<CoverageGap> gaps;
};

// One for each clause in force, sorted by name. A clause with a leak was tested.
std::vector<ClauseCoverage> CoverageOf(const Report& report);

bool IsFullyTested(const Report& report);

}  // namespace cellcheck
