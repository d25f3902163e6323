// A run's problems, grouped by the one change that ends them. They are derived from the report, and never read back.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"

namespace cellcheck {

// Its text may hold a cell's or a user's words, and is not escaped yet.
struct Cause {
  // Short, stable and unique in a run, as in "network.open". A cause that no rule describes has its first check's id.
  std::string id;
  // What is wrong, as in "The job has an open network". No full stop.
  std::string title;
  // That of its worst check.
  Severity severity = Severity::kLow;
  // What to do, in the terms of the user's own sandbox, as in "add `--network none`". No full stop.
  std::string fix;
  // The part of the fix that can be pasted, as in "--network none". It may be empty, or several lines.
  std::string snippet;
  // The worst thing that it lets through, as in "cloud metadata". It may be empty.
  std::string worst;
  // They point into the report. The worst comes first, and a plain check before its variants.
  std::vector<const CheckResult*> checks;

  // Some check of it fails the gate, as no waiver or baseline accepts it.
  bool IsOpen() const;
};

// Each problem is in exactly one. Open causes come first, and the worst of them first.
std::vector<Cause> CausesOf(const Report& report);

// Makes each problem's hint the fix of its cause. A check's own hint knows nothing of the others, so for a derived
// failure it would advise what is already so.
void AdoptFixesAsHints(Report& report);

// Whether `cellcheck harden` can edit what this run tested.
bool CanHarden(const Provenance& provenance);

}  // namespace cellcheck
