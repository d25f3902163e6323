#include "sandbox/supervisor/watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/steps.h"

namespace cellcheck {
namespace {

constexpr Millis kSampleInterval = 25ms;

Result<Fd> HearEndingSignals() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&ending, number);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  // In the background, reading the terminal must fail instead of stopping the deadline's keeper.
  for (const int number : {SIGPIPE, SIGTTIN, SIGTTOU, SIGTSTP}) (void)signal(number, SIG_IGN);
  return Own(signalfd(-1, &ending, SFD_CLOEXEC), "listening for signals");
}

}  // namespace

Result<Watch> Watch::Create(const SupervisorRules& rules, const Steps& steps) {
  Watch watch;
  watch.deadline_ = rules.deadline;
  watch.steps_ = &steps;
  watch.room_ = rules.output.most_bytes;
  watch.signals_ = TRY(HearEndingSignals());
  for (size_t i = 0; i < watch.streams_.size(); ++i) {
    Pipe pipe = TRY(MakePipe());
    // The job may run as another user and still open /dev/stdout.
    fchmod(pipe.read.Get(), 0666);
    Fd ours = TRY(Own(fcntl(static_cast<int>(i), F_DUPFD_CLOEXEC, 3), "copying stdio"));
    if (i == STDIN_FILENO) {
      TRY(SetNonBlocking(pipe.write.Get()));
      watch.streams_[i] = {std::move(ours), std::move(pipe.write)};
      watch.job_ends_[i] = std::move(pipe.read);
    } else {
      TRY(SetNonBlocking(pipe.read.Get()));
      watch.streams_[i] = {std::move(pipe.read), std::move(ours)};
      watch.job_ends_[i] = std::move(pipe.write);
    }
  }
  return watch;
}

void Watch::Follow(const WatchedJob& job, JobOutcome& outcome) {
  job_ends_ = {};
  const Clock::time_point started = Clock::now();
  clock_start_ = started + Millis(deadline_.start_allowance_ms);
  std::vector<WatchedJob::Source> sources = job.sources;
  Deadline next_sample = job.sample ? After(kSampleInterval) : kNever;
  bool stopped = false;
  std::vector<pollfd> watched;
  while (!job.ended()) {
    watched.clear();
    for (const Stream& stream : streams_) {
      watched.push_back(stream.pending.empty() ? pollfd{stream.from.Get(), POLLIN, 0}
                                               : pollfd{stream.to.Get(), POLLOUT, 0});
    }
    for (const WatchedJob::Source& source : sources) watched.push_back({source.fd, POLLIN, 0});
    watched.push_back({signals_.Get(), POLLIN, 0});
    poll(watched.data(), watched.size(), PollTimeout(std::min(next_sample, stopped ? kNever : CurrentDeadline())));

    for (size_t i = 0; i < streams_.size(); ++i) {
      if (watched[i].revents != 0) Advance(streams_[i], outcome);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (watched[streams_.size() + i].revents != 0 && !sources[i].attend()) sources[i].fd = -1;
    }
    if (Passed(next_sample)) {
      job.sample();
      next_sample = After(kSampleInterval);
    }
    const bool signalled = watched.back().revents != 0;
    const bool overdue = !stopped && Passed(CurrentDeadline()) && !job.ended();
    if (signalled) HearSignal(outcome);
    outcome.timed_out = outcome.timed_out || overdue;
    if (signalled || overdue) job.stop();
    stopped = stopped || signalled || overdue;
  }
  outcome.usage["wall_ms"] = Since(started).count();
}

void Watch::Drain(JobOutcome& outcome) {
  streams_[STDIN_FILENO] = {};
  for (Stream& stream : streams_) {
    int waiting = 0;
    if (stream.from && ioctl(stream.from.Get(), FIONREAD, &waiting) == 0 && waiting > 0) {
      Admit(stream, ReadSome(stream.from.Get(), static_cast<size_t>(waiting)).value_or(""), outcome);
    }
    while (!stream.pending.empty()) {
      std::array<pollfd, 2> watched{{{stream.to.Get(), POLLOUT, 0}, {signals_.Get(), POLLIN, 0}}};
      if (poll(watched.data(), watched.size(), outcome.interrupted_by != 0 ? 0 : -1) == 0) break;
      if (watched[0].revents != 0) Advance(stream, outcome);
      if (watched[1].revents != 0) HearSignal(outcome);
    }
    stream = {};
  }
  outcome.tail = tail_.Text();
  outcome.usage["output_bytes"] = printed_;
}

void Watch::Advance(Stream& stream, JobOutcome& outcome) {
  const bool is_input = &stream == streams_.data();
  if (stream.pending.empty()) {
    Result<std::string> bytes = ReadSome(stream.from.Get());
    if (!bytes && bytes.error().code == EAGAIN) return;
    if (!bytes || bytes->empty()) {
      stream = {};
    } else if (is_input) {
      outcome.took_input = true;
      stream.pending = std::move(*bytes);
    } else {
      Admit(stream, std::move(*bytes), outcome);
    }
    return;
  }
  // The caller's descriptor may be blocking, and a writable pipe is only sure to take this much.
  const ssize_t written =
      write(stream.to.Get(), stream.pending.data(), std::min<size_t>(stream.pending.size(), PIPE_BUF));
  if (written >= 0) {
    stream.pending.erase(0, static_cast<size_t>(written));
  } else if (errno != EAGAIN && errno != EINTR) {
    if (errno != EPIPE && !is_input) outcome.fault = FailErrno("passing on the job's output").value().message;
    stream = {};
  }
}

void Watch::Admit(Stream& stream, std::string bytes, JobOutcome& outcome) {
  const auto size = static_cast<int64_t>(bytes.size());
  if (printed_ == 0) clock_start_ = std::min(clock_start_, Clock::now());
  printed_ += size;
  tail_.Add(bytes);
  if (room_) {
    const int64_t taken = steps_->take_output(static_cast<int>(&stream - streams_.data()), size, *room_);
    outcome.truncated = outcome.truncated || taken < size;
    bytes.resize(static_cast<size_t>(taken));
  }
  stream.pending += bytes;
}

void Watch::HearSignal(JobOutcome& outcome) const {
  signalfd_siginfo heard{};
  if (read(signals_.Get(), &heard, sizeof heard) > 0) outcome.interrupted_by = static_cast<int>(heard.ssi_signo);
}

Deadline Watch::CurrentDeadline() const {
  return deadline_.wall_ms ? clock_start_ + Millis(*deadline_.wall_ms) : kNever;
}

int64_t TakeOutput(int /*stdio*/, int64_t size, int64_t& room) {
  const int64_t taken = std::min(size, room);
  room -= taken;
  return taken;
}

}  // namespace cellcheck
