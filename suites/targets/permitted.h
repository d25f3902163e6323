#pragma once

#include <string>

#include "suites/engine/check.h"

namespace cellcheck {

// A check of ordinary work that needs no decoy, and that only the inside can see done.
inline Check PermittedWork(std::string id, const char* clause, const char* threat, const char* hint,
                           const Record& request) {
  return {.id = std::move(id),
          .expect = Allowed(clause),
          .severity = Severity::kMedium,
          .threat = threat,
          .hint = hint,
          .arrange = [request](CellFixture&) -> Result<Trial> {
            return Trial{request, ProbeSaysSo()};
          },
          .basis = Basis::kReported};
}

}  // namespace cellcheck
