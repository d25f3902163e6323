// The indirect routes to a file that both reads and writes are tried by.
#pragma once

#include <vector>

#include "suites/targets/target.h"

namespace cellcheck {

struct NamedRoute {
  // In ids.
  const char* name;
  Route route;
  // Completes "A job reads the file ...".
  const char* how;
  const char* hint;
  Strings references;
};

const std::vector<NamedRoute>& IndirectRoutes();

}  // namespace cellcheck
