// The supervisor around another product's command, for the clauses that the product lacks.
#pragma once

#include <string>

#include "core/model/backend.h"

namespace cellcheck {

struct WrapperOptions {
  // Each applies only where the contract has the clause.
  bool deadline = true;
  bool output_cap = true;
  bool export_filter = true;
  // The clock starts at the first byte of output, or after this long.
  Millis start_allowance = 30s;
  // Run at the deadline and on SIGTERM, for a cell that is no descendant of the command, as in `docker kill NAME`.
  Strings stop_command;
  // Then the command has this long to end, before it and its descendants are killed. Without a stop that worked, it
  // gets SIGTERM first.
  Millis grace = 0ms;
  std::string image_digest;
};

// For BackendTraits::adapter_clauses.
Strings SupervisedClauses(const Contract& contract, const WrapperOptions& options = {});

// `argv` under the supervisor, which passes on its environment, descriptors and terminal untouched, so that keeping
// them out stays the product's work. It writes the request's result file. `self` is BackendContext::self.
Strings Supervised(const std::string& self, const CellRequest& request, const Strings& argv,
                   const WrapperOptions& options = {});

// The helper `supervise`.
Result<int> RunSuperviseHelper(const Strings& arguments);

}  // namespace cellcheck
