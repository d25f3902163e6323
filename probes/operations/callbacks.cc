#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// Keeps the cell alive while the harness looks at it or acts on it.
Result<Observation> WaitForHarness(const Nothing& /*request*/) {
  TRY(AskHarness());
  return Reached();
}

}  // namespace

Operations CallbackOperations() { return {{op::kAwaitCallback, WaitForHarness}}; }

}  // namespace cellcheck
