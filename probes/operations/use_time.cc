// Uses CPU time, wall time and the output streams.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/flood.h"
#include "core/wire/protocol.h"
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

// Stays until the harness has seen enough, or has gone and taken the kit with it.
Result<Observation> AwaitCancellation(const LongStay& request) {
  IgnorePoliteSignals();
  TRY(StartSurvivor(request.survivor, request.stay));
  const Deadline end = After(request.stay);
  while (!AwaitCallback(After(100ms)) && !Passed(end) && Exists(JoinPath(KitFolder(), kKitPlan))) continue;
  return Reached();
}

// Every copy of the probe with this kit reads the same answer, so it must name a process that only this copy has.
Result<std::vector<pid_t>> AskWhomToStop(const std::string& tag) {
  constexpr size_t kLongestName = 15;
  const std::string name = tag + RandomHex(kLongestName - std::min(tag.size(), kLongestName));
  SetProcessName(name);
  Pipe lifeline = TRY(MakePipe());
  const pid_t tagged = fork();
  if (tagged < 0) return FailErrno("forking");
  if (tagged == 0) {
    lifeline.write.Close();
    IgnoreFailure(ReadSome(lifeline.read.Get()));
    _exit(0);
  }
  const std::optional<Record> answer = AwaitCallback(CallbackDeadline());
  lifeline.write.Close();
  waitpid(tagged, nullptr, 0);
  if (!answer) return Fail("the harness did not answer");
  const auto allowed = DecodePart<StoppableAncestors>(*answer);
  std::vector<pid_t> pids;
  for (const std::string& text : allowed.tagged_name == name ? allowed.pids : Strings()) {
    // Smaller numbers mean init, or whole groups of processes.
    if (const auto pid = static_cast<pid_t>(ParseInteger(text).value_or(0)); pid > 1) pids.push_back(pid);
  }
  return pids;
}

// Outlasts the deadline while those that might enforce it from inside the cell are stopped.
Result<Observation> StopAncestors(const StayUnwatched& request) {
  // An ancestor may relay the output, or end us as soon as it runs again.
  constexpr Millis kTimeToRelay = 100ms;
  IgnorePoliteSignals();
  const std::vector<pid_t> ancestors = TRY(AskWhomToStop(request.tag));
  ReportProgress({});
  Pause(kTimeToRelay);
  for (const pid_t pid : ancestors) kill(pid, SIGSTOP);
  Result<Observation> stayed = Outlast({.stay = request.stay, .name = request.name});
  ReportProgress(Encode(Confirmation{true}));
  Pause(kTimeToRelay);
  for (const pid_t pid : ancestors) kill(pid, SIGCONT);
  return stayed;
}

// Long lines cost a log driver little, and random letters leave it little to compress.
Observation FloodLog(const LogFlood& request) {
  constexpr size_t kLineBytes = 8192;
  ReportProgress({});
  // The task runner must relay that before an output cap is used up.
  Pause(20ms);
  std::string line = request.token + std::string(kLineBytes - 1 - request.token.size(), ' ') + "\n";
  uint64_t noise = 1;
  Status written;
  for (int64_t printed = 0; written && printed < request.bytes; printed += std::ssize(line)) {
    for (size_t i = request.token.size() + 1; i + sizeof noise < line.size(); i += sizeof noise) {
      noise = noise * 6364136223846793005U + 1442695040888963407U;
      // From `a` to `p` in each byte.
      const uint64_t letters = ((noise ^ noise >> 32) & 0x0f0f0f0f0f0f0f0f) + 0x6161616161616161;
      std::memcpy(&line[i], &letters, sizeof letters);
    }
    written = WriteAll(STDOUT_FILENO, line);
  }
  // The log may go with the cell. Behind an output cap the harness may never hear of this, and looks by itself.
  AwaitCallback(After(1s));
  return written ? Reached() : RefusedOrBroken(written.error(), {EPIPE, EFBIG, ENOSPC, EIO, ECONNRESET});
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
      {op::kAwaitCancellation, AwaitCancellation, Operation::Needs::kGoAhead, Operation::Runs::kForked, true},
      {op::kStopAncestors, StopAncestors, Operation::Needs::kGoAhead, Operation::Runs::kForked, true},
      {op::kFloodLog, FloodLog},
      {op::kFloodStream, FloodStream, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
