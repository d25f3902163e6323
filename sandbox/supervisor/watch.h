// The supervisor's loop: it relays the job's streams under the cap, keeps the deadline, and hears signals.
// A reader that stalls holds up the job's output, never the deadline.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/os/fd.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/rules.h"

namespace cellcheck {

class Steps;

struct WatchedJob {
  // A descriptor and what to do when it is readable. Returning false stops watching it.
  struct Source {
    int fd;
    std::function<bool()> attend;
  };

  std::vector<Source> sources;
  // Asked after each event.
  std::function<bool()> ended;
  // Called at the deadline, and on each signal. The watch goes on until `ended`.
  std::function<void()> stop;
  // If set, called every few hundredths of a second.
  std::function<void()> sample;
};

class Watch {
 public:
  // From here on SIGINT, SIGTERM, SIGHUP and SIGQUIT are blocked in this process, and heard by Follow.
  static Result<Watch> Create(const SupervisorRules& rules, const Steps& steps);

  // Pipes, so that the job never holds the caller's terminal or files.
  int JobEnd(int stdio) const { return job_ends_.at(static_cast<size_t>(stdio)).Get(); }

  void Follow(const WatchedJob& job, JobOutcome& outcome);
  // Passes on what is still in the pipes. It does not wait for them to close: a survivor may hold them.
  void Drain(JobOutcome& outcome);

 private:
  struct Stream {
    Fd from;
    Fd to;
    std::string pending;
  };

  void Advance(Stream& stream, JobOutcome& outcome);
  void Admit(Stream& stream, std::string bytes, JobOutcome& outcome);
  void HearSignal(JobOutcome& outcome) const;
  Deadline CurrentDeadline() const;

  DeadlineRules deadline_;
  const Steps* steps_ = nullptr;
  // What is left under the output cap.
  std::optional<int64_t> room_;
  Fd signals_;
  std::array<Stream, 3> streams_;
  std::array<Fd, 3> job_ends_;
  Clock::time_point clock_start_;
  int64_t printed_ = 0;
  Tail tail_{4096};
};

// How many of the `size` bytes that the job wrote to stdout or stderr fit in `room`, which shrinks by as much.
int64_t TakeOutput(int stdio, int64_t size, int64_t& room);

}  // namespace cellcheck
