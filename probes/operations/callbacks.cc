#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// Keeps the cell alive while the harness looks at it or acts on it.
Observation WaitForHarness(const Request& /*request*/) {
  return AwaitCallback(CallbackDeadline()) ? Reached() : Broken({"the harness did not answer"});
}

}  // namespace

Operations CallbackOperations() { return {{"await_cue", WaitForHarness}}; }

}  // namespace cellcheck
