// The ways to one file: its name, its other names, and the names that a cell can make for it.
#pragma once

#include <functional>
#include <string>

#include "probes/operation.h"

namespace cellcheck {

using PathAttempt = std::function<Observation(const std::string& path)>;

// A write that goes through may have landed in a throwaway layer, so writers try every name.
enum class Names { kUntilToken, kAll };

// Calls `attempt` with the names that the request's `route` leads to, undoes what it set up, and returns the most
// telling answer.
Observation FollowRoute(const FileRoute& request, Names names, const PathAttempt& attempt);

}  // namespace cellcheck
