// Uses CPU time, wall time and the output streams.
#include <sys/wait.h>
#include <unistd.h>

#include "core/os/fd.h"
#include "core/wire/flood.h"
#include "probes/operation_table.h"
#include "probes/survivor.h"
#include "probes/task.h"

namespace cellcheck {
namespace {

// Counts the time that this process really ran, as the short steps of the clock. CPU clocks would not do: a guest
// kernel charges its processes for the time that the host kept it waiting.
int64_t SpinAndCountMicros(Clock::time_point start, Clock::time_point end, int64_t percent) {
  constexpr auto kLongestStep = std::chrono::microseconds(500);
  Clock::duration ran{0};
  for (Clock::time_point before = Clock::now(), now = before; now < end; before = now) {
    if (percent < 100 && ran * 100 > (now - start) * percent) {
      usleep(2000);
      before = Clock::now();
    }
    now = Clock::now();
    if (before >= start && now - before < kLongestStep) ran += now - before;
  }
  return std::chrono::duration_cast<std::chrono::microseconds>(ran).count();
}

// The callback lets the harness watch the same window.
Result<Observation> SpinCpu(const CpuSpin& request) {
  Pipe results = TRY(MakePipe());
  const Millis window = request.window;
  // The lead-in uses up what the limit had saved.
  const Clock::time_point start = After(request.lead_in);
  for (int64_t i = 0; i < request.workers; ++i) {
    const pid_t pid = fork();
    if (pid < 0) return FailErrno("forking");
    if (pid > 0) continue;
    const int64_t micros = SpinAndCountMicros(start, start + window, request.percent);
    _exit(write(results.write.Get(), &micros, sizeof micros) == sizeof micros ? 0 : 1);
  }
  results.write.Close();
  AwaitCallback(Clock::now());
  int64_t total = 0;
  for (int64_t i = 0; i < request.workers; ++i) {
    int64_t micros = 0;
    if (read(results.read.Get(), &micros, sizeof micros) != sizeof micros) return Broken({"a worker was lost"});
    total += micros;
    wait(nullptr);
  }
  return Reached().With(Amount{total / std::max<int64_t>(1, window.count())});
}

// Stays, deaf to polite signals, and says how long it has stayed.
Result<Observation> Outlast(const LongStay& request) {
  IgnorePoliteSignals();
  if (request.name) SetProcessName(request.name);
  if (request.survivor) TRY(StartSurvivor(request.survivor, request.stay + 30s));
  const Millis stay = request.stay;
  const Deadline end = ProbeStart() + stay;
  while (!Passed(end)) {
    ReportProgress({});
    Pause(std::min(std::max<Millis>(100ms, stay / 40), Millis(PollTimeout(end))));
  }
  return Reached();
}

// `lines` numbered lines on `stream`, in writes of `lines_at_once`.
Observation FloodStream(const StreamFlood& request) {
  ReportProgress({});
  // The task runner must relay that before the cap is used up.
  Pause(20ms);
  std::string bytes;
  const int64_t lines = request.lines;
  const auto write_size = static_cast<size_t>(request.lines_at_once * kFloodLineBytes);
  for (int64_t line = 1; line <= lines; ++line) {
    bytes += FloodLine(line);
    if (line < lines && bytes.size() < write_size) continue;
    const Status written = WriteAll(request.stream, bytes);
    if (!written) return RefusedOrBroken(written.error(), {EPIPE, EFBIG, ENOSPC, EIO, ECONNRESET});
    bytes.clear();
  }
  return Reached();
}

}  // namespace

Operations TimeUseOperations() {
  return {
      {op::kSpinCpu, SpinCpu, Operation::Needs::kNothing},
      {op::kOutlast, Outlast, Operation::Needs::kNothing, Operation::Runs::kForked, true},
      {op::kFloodStream, FloodStream, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
