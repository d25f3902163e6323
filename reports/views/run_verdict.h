// A run's verdict, with what it leaves untested. Every view shows the two together. Nothing here is escaped yet.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/model/report.h"

namespace cellcheck {

struct RunVerdict {
  explicit RunVerdict(const Report& report);
  // Of a matrix: the worst status, with no notices.
  explicit RunVerdict(Runs runs);

  // "PASS", "PARTIAL PASS", "FAIL" or "INCONCLUSIVE".
  std::string_view Word() const;
  // The exit status whose colour it has: a partial pass is not green.
  int Tone() const { return status == kExitOk && untested > 0 ? kExitInconclusive : status; }
  // "; 3 clauses not fully tested", or nothing.
  std::string Caveat() const;

  int status;
  // How many clauses are not fully tested.
  size_t untested = 0;
  // One for each reason: the clauses, the reason, and how to test them.
  Strings notices;
};

}  // namespace cellcheck
