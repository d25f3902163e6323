// Cooperative tasks in one thread. Threads would count against the cell's process limit; these do not.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace cellcheck {

// Runs body(0) to body(count - 1), switching at each Await or Pause, until all have returned.
// A fiber may run fibers of its own, but those must not report.
void RunFibers(size_t count, const std::function<void(size_t)>& body);

// The index of the running fiber, if this is one.
std::optional<size_t> CurrentFiber();

}  // namespace cellcheck
