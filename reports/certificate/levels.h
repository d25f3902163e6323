// The levels of a certificate, and what a run must show to earn each.
#pragma once

#include <string_view>

#include "core/contract/contract.h"
#include "core/model/report.h"

namespace cellcheck {

// Each level includes those below it. 0 is none.
inline constexpr int kHighestLevel = 3;
std::string_view LevelName(int64_t level);

struct EarnedLevels {
  int level = 0;
  // With no credit for what cellcheck's adapter enforced.
  int backend_level = 0;
  // What stands between `level` and the next.
  Strings shortfalls;
};

// A contract that asks for little is easy to meet, so a level needs clauses as well as passes. Any problem earns none.
EarnedLevels LevelsEarned(const Contract& contract, const Report& report);

}  // namespace cellcheck
