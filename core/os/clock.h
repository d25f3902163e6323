#pragma once

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdint>

namespace cellcheck {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Millis = std::chrono::milliseconds;
using std::chrono_literals::operator""ms;  // NOLINT(misc-unused-using-decls): used by those who include this
using std::chrono_literals::operator""s;   // NOLINT(misc-unused-using-decls)

inline constexpr Deadline kNever = Deadline::max();

inline Deadline After(Millis delay) { return Clock::now() + delay; }
inline bool Passed(Deadline deadline) { return Clock::now() >= deadline; }
inline Millis Since(Clock::time_point start) { return std::chrono::duration_cast<Millis>(Clock::now() - start); }

// The timeout argument of poll(), rounded up so that a wait never ends before its deadline.
inline int PollTimeout(Deadline deadline) {
  if (deadline == kNever) return -1;
  const int64_t left = std::chrono::ceil<Millis>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX));
}

}  // namespace cellcheck
