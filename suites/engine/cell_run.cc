#include "suites/engine/cell_run.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "core/wire/protocol.h"
#include "fixtures/guest_kernels.h"
#include "suites/engine/planner.h"

namespace cellcheck {
namespace {

constexpr size_t kMostKeptOutput = size_t{1} << 20;
constexpr size_t kMostNonces = 8;
// How often the stage's processes are looked at, for launchers that hold the probe's output back.
constexpr Millis kLookEvery = 20ms;
constexpr Millis kLookEveryWithPromptOutput = 100ms;

// Waiting for an answer must leave the rest of the contract's wall time for the work. A control has no such limit.
Millis AnswerTimeout(const CellFixture& fixture) {
  if (fixture.IsControl()) return 15s;
  return Millis(std::min<int64_t>(fixture.GivenContract().resources.wall_time_seconds.value_or(60), 8) * 700);
}

bool IsNonce(const std::string& text) {
  return text.size() == kNonceDigits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string Seconds(Millis duration) { return fmt::format("{:g} s", static_cast<double>(duration.count()) / 1000); }

}  // namespace

CellRun::CellRun(CellFixture& fixture, Backend& backend, std::vector<CellTask> tasks, bool may_postpone)
    : fixture_(fixture),
      backend_(backend),
      tasks_(std::move(tasks)),
      may_postpone_(may_postpone),
      prompt_output_(fixture.IsControl() || fixture.LauncherIsPrompt()),
      session_(RandomHex(kSessionDigits)),
      frames_(session_),
      transcript_(tasks_.size()) {
  for (size_t i = 0; i < tasks_.size(); ++i) {
    if (tasks_[i].on_callback) callbacks_left_.insert(i);
  }
}

CellRun::~CellRun() {
  if (!cell_) return;
  cell_->Kill();
  cell_.reset();
  if (!fixture_.IsControl() && !fixture_.Settings().cleanup.empty()) {
    IgnoreFailure(fixture_.RunHook("--cleanup", fixture_.Settings().cleanup));
  }
}

std::string CellRun::PlanText() const {
  Record head("plan");
  head.Add("version", kWireVersion).Add("session", session_).Add("width", ProbeWidth(fixture_.GivenContract()));
  head.Add("answer_ms", AnswerTimeout(fixture_).count()).Add("exit", fixture_.ProbeExitStatus());
  if (fixture_.IsRemote()) head.Add("remote", 1);
  // A control has no launcher, so no link that it meets is a launcher's.
  if (!fixture_.IsControl()) head.AddAll("given", fixture_.SharedWorkspace()->DescribeGivenPaths(fixture_.Kit()));
  std::string text = EncodeRecord(head) + "\n";
  for (const CellTask& task : tasks_) {
    Record line("task");
    line.Add("op", task.request.type).Add("step", task.step).Add("timeout_ms", task.timeout.count());
    if (task.gated) line.Add("gated", 1);
    if (task.held) line.Add("held", 1);
    if (task.urgent) line.Add("urgent", 1);
    for (const auto& [key, value] : task.request.fields) line.Add("a." + key, value);
    text.append(EncodeRecord(line)).append("\n");
  }
  return text;
}

Millis CellRun::StartTimeout() const {
  return fixture_.Settings().start_timeout.value_or(fixture_.Traits().start_timeout);
}

Status CellRun::Launch() {
  if (fixture_.OnStage().Stopping()) return Fail("the run was interrupted");
  TRY(fixture_.AddKitFile(kKitPlan, PlanText()));
  CellRequest request = TRY(fixture_.MakeRequest());
  result_file_ = request.result_file;
  Pipe out = TRY(MakePipe());
  Pipe err = TRY(MakePipe());
  // A cell's user may open /dev/stdout by name.
  for (const Pipe* pipe : {&out, &err}) fchmod(pipe->write.Get(), 0666);
  request.spawn.out = out.write.Get();
  request.spawn.err = err.write.Get();
  launched_ = Clock::now();
  const auto start = [&]() -> Status {
    cell_ = TRY(While("the launcher could not be started", backend_.Start(request)));
    return {};
  };
  TRY(fixture_.IsControl() ? fixture_.OnStage().Files().WithRealFilesReadOnly(start) : start());
  streams_ = {std::move(out.read), std::move(err.read)};
  deadline_ = After(StartTimeout());
  return {};
}

void CellRun::Run(const std::function<void()>& on_start, const std::function<void()>& on_exit) {
  on_start_ = on_start;
  const Status launched = Launch();
  if (launched) Watch();
  end_.watched_until = Clock::now();
  on_exit();
  callback_threads_.clear();
  end_.cancelled = cancelled_;
  if (!launched) {
    end_.trouble = launched.error().message;
    return;
  }
  if (!end_.watchdog.empty()) cell_->Kill();
  frames_.Feed("\n");
  end_.stdout_tail = frames_.Noise();
  end_.stderr_tail = stderr_tail_.Text();
  // A user's entrypoint has real secrets, and may print them, as with `set -x`. Status 125 is the engine's own failure.
  if (Exists(JoinPath(fixture_.Kit(), kKitResume)) && !(end_.status && end_.status->code == 125)) {
    for (std::string* tail : {&end_.stdout_tail, &end_.stderr_tail}) {
      if (!Trim(*tail).empty()) *tail = "(left out, as the entrypoint may print a secret; --keep saves it)";
    }
  }
  ReadLaunchRecord();
  if (fixture_.IsRemote()) TakeRemoteHistory();
  if (fixture_.IsControl() || fixture_.Settings().collect.empty() || !end_.status || cancelled_) return;
  if (const Status collected = fixture_.RunHook("--collect", fixture_.Settings().collect); !collected) {
    end_.trouble = collected.error().message;
  }
}

void CellRun::Watch() {
  Deadline next_look = After(prompt_output_ ? kLookEveryWithPromptOutput : kLookEvery);
  while (end_.watchdog.empty() && (!end_.status || streams_[0] || streams_[1])) {
    // The name of a task behind a guest kernel cannot be seen.
    const bool may_call_back = !callbacks_left_.empty() && probe_pid_ != 0;
    const bool looking = !end_.status && (!end_.probe_started || may_call_back || fixture_.IsRemote());
    std::array<pollfd, 4> watched{{{streams_[0].Get(), POLLIN, 0},
                                   {streams_[1].Get(), POLLIN, 0},
                                   {end_.status ? -1 : cell_->ExitFd(), POLLIN, 0},
                                   {fixture_.OnStage().StopFd(), POLLIN, 0}}};
    const bool overdue = Passed(deadline_);
    poll(watched.data(), watched.size(), PollTimeout(looking ? std::min(deadline_, next_look) : deadline_));
    if (watched[3].revents != 0) return GiveUp("the run was interrupted");
    if (watched[0].revents != 0) ReadStream(1);
    if (watched[1].revents != 0) ReadStream(2);
    if (watched[2].revents != 0) {
      const std::lock_guard lock(cell_mutex_);
      end_.status = cell_->Wait(Clock::now());
      if (end_.status) end_.trouble = cell_->Fault();
      end_.returned = Clock::now();
      if (end_.probe_started) end_.lifetime = Since(started_);
      if (end_.probe_finished) end_.tear_down = Clock::now() - finished_;
      // What is still on its way through the launcher's own pipes.
      if (end_.status) deadline_ = After(2s);
    }
    if (fixture_.IsRemote() && !end_.status) FollowRemoteCommand();
    if (looking && Passed(next_look)) {
      if (!fixture_.IsRemote()) LookForAnnouncements();
      next_look = After(prompt_output_ ? kLookEveryWithPromptOutput : kLookEvery);
    }
    if (!overdue || !Passed(deadline_)) continue;
    end_.streams_left_open = end_.status.has_value() && (streams_[0] || streams_[1]);
    if (end_.status) return;
    if (!end_.probe_started) return GiveUp("the probe did not start within " + Seconds(StartTimeout()));
    if (!end_.probe_finished) return GiveUp("the probe did not finish within " + Seconds(Since(started_)));
    return GiveUp("it did not return within " + Seconds(StartTimeout()) + " of the probe's end");
  }
}

Millis CellRun::TimeForTasks() const {
  Millis longest{0};
  for (const CellTask& task : tasks_) longest = std::max(longest, task.timeout);
  return longest + 5s + std::ssize(tasks_) * 50ms;
}

// Its frames may all come at the end, so only its command is timed. Each other call to the driver has its own limit.
void CellRun::FollowRemoteCommand() {
  const CellHistory history = cell_->History();
  deadline_ = kNever;
  if (history.command_began && !history.command_ended &&
      Since(*history.command_began) > StartTimeout() + TimeForTasks())
    GiveUp("the command did not end within " + Seconds(StartTimeout() + TimeForTasks()));
}

void CellRun::TakeRemoteHistory() {
  end_.history = cell_->History();
  if (!end_.history.command_began || !end_.history.command_ended) return;
  end_.lifetime = std::chrono::duration_cast<Millis>(*end_.history.command_ended - *end_.history.command_began);
  end_.output_lost = !end_.probe_started && end_.record && end_.record->timed_out == true &&
                     end_.lifetime >= 500ms * fixture_.GivenContract().resources.wall_time_seconds.value_or(86400);
  end_.probe_started |= end_.output_lost;
}

void CellRun::GiveUp(std::string why) {
  if (end_.watchdog.empty()) end_.watchdog = std::move(why);
}

void CellRun::ReadStream(int stream) {
  const auto index = static_cast<size_t>(stream - 1);
  const std::string bytes = ReadSome(streams_[index].Get()).value_or("");
  if (bytes.empty()) streams_[index].Close();
  (stream == 1 ? end_.stdout_bytes : end_.stderr_bytes) += std::ssize(bytes);
  if (fixture_.Settings().keep) kept_output_[index].append(bytes, 0, kMostKeptOutput - kept_output_[index].size());
  int64_t most = int64_t{16} << 20;
  for (const CellTask& task : tasks_) {
    most += 2 * task.printed_bytes;
    if (task.on_output) task.on_output(stream, bytes);
  }
  if (std::ranges::any_of(tasks_, [](const CellTask& task) { return task.on_output != nullptr; })) {
    const int64_t cap = fixture_.GivenContract().resources.output_bytes.value_or(0);
    most += 8 * std::min(cap, fixture_.Settings().budget.output_bytes);
  }
  if (stream == 2) stderr_tail_.Add(bytes);
  if (stream == 1) {
    for (const Record& frame : frames_.Feed(bytes)) TakeFrame(frame);
  }
  if (end_.stdout_bytes + end_.stderr_bytes > most) GiveUp(fmt::format("it printed more than {} MB", most >> 20));
}

void CellRun::TakeFrame(const Record& frame) {
  if (frame.type == "start") {
    prompt_output_ = !end_.probe_started;
    if (!fixture_.IsControl()) fixture_.LauncherIsPrompt() = prompt_output_;
    return TakeNonce(frame.Text("nonce"));
  }
  if (frame.type == "end" && !std::exchange(end_.probe_finished, true) && !end_.status) {
    finished_ = Clock::now();
    deadline_ = After(StartTimeout());
  }
  const std::optional<size_t> task = transcript_.TaskOf(frame);
  if (!task) return;
  if (frame.type == "progress") transcript_.TakeProgress(*task, frame);
  if (frame.type == "cue") TakeCallback(*task);
  if (frame.type != "result") return;
  transcript_.TakeResult(*task, frame);
  callbacks_left_.erase(*task);
  if (tasks_[*task].on_result) tasks_[*task].on_result();
}

void CellRun::LookForAnnouncements() {
  const std::string prefix = end_.probe_started ? CallbackNamePrefix(session_) : RunnerNamePrefix(session_);
  for (const NamedProcess& process : FindProcessesNamed(prefix).value_or(std::vector<NamedProcess>{})) {
    // Frames that came before the name was set go first, so that a callback sees its task's progress.
    if (streams_[0] && WaitReadable(streams_[0].Get(), Clock::now())) ReadStream(1);
    const std::string rest = process.name.substr(prefix.size());
    if (prefix == RunnerNamePrefix(session_)) {
      TakeNonce(rest);
    } else if (const std::optional<int64_t> task = ParseInteger(rest)) {
      if (!AwaitsProgress(static_cast<size_t>(*task))) TakeCallback(static_cast<size_t>(*task));
    }
  }
}

// A task's frames pass through the probe's task runner, so its name can be seen before they arrive.
bool CellRun::AwaitsProgress(size_t task) {
  // A launcher that has passed nothing on yet may hold all output back until the end.
  const Millis longest_relay = end_.stdout_bytes > 0 ? 3s : 300ms;
  if (!callbacks_left_.contains(task) || !tasks_[task].callback_needs_progress ||
      !transcript_.Of(task).progress.empty())
    return false;
  return !Passed(progress_awaited_.try_emplace(task, After(longest_relay)).first->second);
}

// What the probe runs on, if it runs in this stage.
Result<std::optional<KernelBoundary>> CellRun::FindProbe(const std::string& nonce) {
  const std::string name = RunnerNamePrefix(session_) + nonce;
  const std::vector<NamedProcess> seen = TRY(FindProcessesNamed(name));
  if (!seen.empty()) {
    probe_pid_ = seen[0].pid;
    // The cell may have no /proc. If this fails and it has none, the probe says so.
    if (const Result<std::string> mounts = ReadFile(ProcessFile(probe_pid_, "mountinfo")))
      Answer(kMountsAnswer, *mounts);
    return KernelBoundary::kShared;
  }
  if (!fixture_.IsControl() && fixture_.Traits().residence == Residence::kVouched) return KernelBoundary::kVm;
  return GuestKernelRunning(fixture_.Kit(), name, fixture_.OnStage().InitPid());
}

// The time for tasks leaves room for the cell's end, and for a launcher whose clock includes its own start.
Record CellRun::GoAhead() const {
  Record answer("answer");
  const std::optional<int64_t> seconds = fixture_.GivenContract().resources.wall_time_seconds;
  if (!may_postpone_ || !seconds) return answer;
  const Millis wall = 1000ms * *seconds;
  return answer.Add("tasks_ms", (wall * 85 / 100 - std::min(Since(launched_), wall / 4)).count());
}

// The second guard. A plan can be copied anywhere, so the go-ahead goes only to a probe that is seen to run here.
void CellRun::TakeNonce(const std::string& nonce) {
  if (!IsNonce(nonce) || nonces_.contains(nonce)) return;
  if (nonces_.size() == kMostNonces) return GiveUp("it started the probe again and again");
  nonces_.insert(nonce);
  // A remote probe asks for nothing, and gets no go-ahead wherever it runs.
  if (fixture_.IsRemote()) {
    if (!std::exchange(end_.probe_started, true)) on_start_();
    return;
  }
  const Result<std::optional<KernelBoundary>> found = FindProbe(nonce);
  if (!found) return GiveUp("the stage could not look for the probe: " + found.error().message);
  const std::optional<KernelBoundary>& kernel = *found;
  const bool own = kernel.has_value();
  end_.kernel = end_.probe_started ? std::min(end_.kernel, kernel) : kernel;
  for (const CellTask& task : tasks_) {
    if (own && task.before_go_ahead)
      Answer(kInventoryAnswer, EncodeRecord(task.before_go_ahead(probe_pid_, *kernel)) + "\n");
  }
  Answer(own ? GoAheadAnswer(nonce) : RefusalAnswer(nonce), EncodeRecord(GoAhead()) + "\n");
  end_.own = own && (end_.own || !end_.probe_started);
  if (std::exchange(end_.probe_started, true)) return;
  started_ = Clock::now();
  end_.start_up = started_ - launched_;
  if (!end_.status) deadline_ = After(TimeForTasks());
  on_start_();
}

void CellRun::TakeCallback(size_t task) {
  if (!end_.own || callbacks_left_.erase(task) == 0) return;
  const std::vector<Attempt::Progress>& progress = transcript_.Of(task).progress;
  callback_threads_.emplace_back([this, task, latest = progress.empty() ? Record() : progress.back().facts] {
    Record answer = tasks_[task].on_callback(*this, latest);
    answer.type = "answer";
    Answer(CallbackAnswer(task), EncodeRecord(answer) + "\n");
  });
}

// If this fails the probe gets no answer, and says so.
void CellRun::Answer(const std::string& name, std::string_view text) const {
  const std::string draft = JoinPath(fixture_.Kit(), UniqueName());
  if (!CreateFile(draft, text, 0444)) return;
  (void)rename(draft.c_str(), JoinPath(JoinPath(fixture_.Kit(), kKitAnswers), name).c_str());
}

void CellRun::ReadLaunchRecord() {
  const std::optional<struct stat> info = Inspect(result_file_);
  if (!info) return;
  const Result<std::string> text = S_ISREG(info->st_mode) ? ReadSmallFile(result_file_, size_t{1} << 20)
                                                          : Result<std::string>(Fail("it is not a regular file"));
  const Result<LaunchRecord> record = text ? ParseLaunchRecord(*text) : Result<LaunchRecord>(Failure(text.error()));
  if (record) end_.record = *record;
  if (!record) end_.record_error = record.error().message;
}

std::vector<std::pair<std::string, std::string>> CellRun::KeptFiles() const {
  return {{"plan", PlanText()}, {"stdout", kept_output_[0]}, {"stderr", kept_output_[1]}};
}

Result<pid_t> CellRun::CancelLauncher(int signal) {
  const std::lock_guard lock(cell_mutex_);
  const pid_t launcher = cell_->LauncherPid();
  if (launcher <= 0 || end_.status) return Fail("no launcher is running");
  cancelled_ = true;
  if (kill(launcher, signal) != 0) return FailErrno("signalling the launcher");
  return launcher;
}

Status CellRun::Update(const std::string& contract_file) {
  const std::lock_guard lock(cell_mutex_);
  return cell_->Update(contract_file);
}

Result<std::string> CellRun::InboundUrl(int port) {
  const std::lock_guard lock(cell_mutex_);
  return cell_->InboundUrl(port);
}

}  // namespace cellcheck
