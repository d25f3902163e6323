// The editions and levels of a certificate, and what a run must show to earn each level.
#pragma once

#include <optional>
#include <string_view>

#include "core/contract/contract.h"
#include "core/model/report.h"

namespace cellcheck {

// Of the certification suite, counted from 1. Absent if the run was of none that this version knows.
std::optional<int64_t> EditionOf(const Provenance& run);

// A remote run saw nothing of the host, so it can earn no level, but only a credit of its own.
inline bool IsFromOutside(const Provenance& run) { return run.mode == "remote"; }

// Each level includes those below it. 0 is none.
inline constexpr int kHighestLevel = 3;
std::string_view LevelName(int64_t level);

struct EarnedLevels {
  int level = 0;
  // With no credit for what cellcheck's adapter enforced.
  int backend_level = 0;
  // At any level, 0 too.
  bool separate_kernel = false;
  bool from_outside = false;
  // What stands between `level` and the next, or in the way of `from_outside`.
  Strings shortfalls;
};

// Hosting services join the Public Suffix List all the time, and that must not void a bundle that was issued before.
enum class Purpose { kIssuing, kVerifying };

// A contract that asks for little is easy to meet, so a level needs clauses as well as passes. Any problem earns none.
EarnedLevels LevelsEarned(const Contract& contract, const Report& report, Purpose purpose);

}  // namespace cellcheck
