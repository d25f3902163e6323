// The boundary of a cell, a side for each topic of the contract: what is granted there, and whether the wall held.
#pragma once

#include <string>
#include <vector>

#include "reports/views/shown_causes.h"

namespace cellcheck {

struct Side {
  // The checks of one cause that failed on this side. A cause may break several sides.
  struct Breach {
    const ShownCause* cause;
    size_t checks = 0;
    Severity severity = Severity::kLow;
    bool accepted = false;
  };
  // From the worst to the best.
  enum class Wall { kBroken, kBrokenAndAccepted, kNotTested, kPartlyTested, kHeld, kNothingAsked };

  Wall State() const;
  // The class that draws its wall.
  const char* Look() const;
  // "Held", "2 ways out".
  std::string Summary() const;

  // As GrantsOf names it.
  std::string name;
  Strings grants;
  // Open ones first, and the worst of them first.
  std::vector<Breach> ways_out;
  // Permitted work that fails: the worst check of each cause.
  CheckList obstacles;
  // How many denials passed.
  size_t held = 0;
  // The clauses that were not fully tested.
  Strings gaps;
};

// Always the same sides, in the same order.
std::vector<Side> SidesOf(const Report& report, const ShownCauses& causes);

}  // namespace cellcheck
