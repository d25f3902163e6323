#include "probes/task.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "probes/fibers.h"

namespace cellcheck {
namespace {

// Operations are plain functions, so what they may ask about their task is kept per process.
struct TaskProcess {
  const ProbePlan* plan = nullptr;
  int report = -1;
  std::vector<const Task*> tasks;
  Clock::time_point started;
  bool asked_for_callback = false;
  bool spoiled = false;
};
TaskProcess task_process;

std::string AnswerPath(const ProbePlan& plan, const std::string& answer) {
  return JoinPath(JoinPath(plan.kit, kKitAnswers), answer);
}

const Task& CurrentTask() { return *task_process.tasks[CurrentFiber().value_or(0)]; }

Record TaskRecord(const char* type) {
  return Record(type)
      .Add("t", static_cast<int64_t>(CurrentTask().index))
      .Add("ms", Since(task_process.started).count());
}

void AddFacts(Record& record, const Record& facts) {
  for (const auto& [key, value] : facts.fields) record.Add("f." + key, value);
}

// Fields are dropped from the end until the frame fits, and the record says so.
void SendRecord(Record record) {
  constexpr size_t kRoom = kLongestFrame - 64;
  if (EncodeRecord(record).size() > kRoom) {
    while (EncodeRecord(record).size() > kRoom) record.fields.pop_back();
    record.Add("cut", 1);
  }
  IgnoreFailure(WriteAll(task_process.report, EncodeRecord(record) + "\n"));
}

void SendResult(const Observation& observation) {
  static constexpr std::array kOutcomes{"reached", "refused", "broken", "unsupported"};
  constexpr size_t kLongestDetail = 400;
  Record record = TaskRecord("result");
  record.Add("is", kOutcomes.at(static_cast<size_t>(observation.outcome)));
  if (observation.error != 0) record.Add("errno", observation.error);
  if (!observation.detail.empty()) record.Add("detail", observation.detail.substr(0, kLongestDetail));
  record.AddAll("token", observation.tokens);
  AddFacts(record, observation.facts);
  SendRecord(std::move(record));
}

Observation AttemptWithCallbacks(const Task& task) {
  Record request = task.request;
  if (task.gated) {
    const std::optional<Record> answer = AwaitCallback(CallbackDeadline());
    if (!answer) return Broken({"the neighbouring cell was not ready in time"});
    request.fields.insert(request.fields.end(), answer->fields.begin(), answer->fields.end());
  }
  Observation observation = task.operation->attempt(request);
  if (task.held && !AwaitCallback(After(task.timeout / 2))) return Broken({"the other cell did not finish in time"});
  return observation;
}

Task ReadTask(const Record& line, size_t index, const Operations& operations) {
  Task task{index, nullptr, line.Number("step"), Millis(line.Number("timeout_ms")), Record(line.Text("op"))};
  task.gated = line.Has("gated");
  task.held = line.Has("held");
  task.urgent = line.Has("urgent");
  for (const Operation& operation : operations) {
    if (operation.name == task.request.type) task.operation = &operation;
  }
  for (const auto& [key, value] : line.fields) {
    if (key.starts_with("a.")) task.request.Add(key.substr(2), value);
  }
  return task;
}

}  // namespace

Result<ProbePlan> ReadProbePlan(const std::string& path, const Operations& operations) {
  ProbePlan plan;
  plan.kit = ParentOf(path);
  plan.file = TRY(Open(path, O_RDONLY));
  const Strings lines = Split(TRY(ReadUpTo(plan.file.Get(), size_t{64} << 20)), '\n');
  const std::optional<Record> head = lines.empty() ? std::nullopt : DecodeRecord(lines[0]);
  if (!head || head->type != "plan" || head->Number("version") != kWireVersion) {
    return Fail(path + " is not a plan of version " + std::to_string(kWireVersion));
  }
  plan.session = head->Text("session");
  plan.width = static_cast<size_t>(std::max<int64_t>(1, head->Number("width")));
  plan.answer_timeout = Millis(head->Number("answer_ms"));
  plan.remote = head->Has("remote");
  plan.given_paths = head->Texts("given");
  plan.exit_status = static_cast<int>(head->Number("exit"));
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::optional<Record> line = DecodeRecord(lines[i]);
    if (!line || line->type != "task") return Fail(path + " is damaged at line " + std::to_string(i + 1));
    plan.tasks.push_back(ReadTask(*line, i - 1, operations));
  }
  return plan;
}

void EnterTaskProcess(const ProbePlan& plan, int report) {
  task_process.plan = &plan;
  task_process.report = report;
}

void AttemptTasks(const std::vector<const Task*>& tasks, Deadline cutoff) {
  const pid_t owner = getpid();
  const auto begin = [](std::vector<const Task*> now) {
    task_process.tasks = std::move(now);
    task_process.started = Clock::now();
    task_process.asked_for_callback = false;
  };
  const auto attempt = [&](size_t i) {
    const Observation observation = AttemptWithCallbacks(*task_process.tasks[i]);
    // A process that an operation forked must never report, or go on as the task runner.
    if (getpid() != owner) _exit(0);
    SendResult(observation);
  };
  if (tasks.size() > 1 && tasks[0]->HowItRuns() == Operation::Runs::kAsFiber) {
    begin(tasks);
    return RunFibers(tasks.size(), attempt);
  }
  for (const Task* task : tasks) {
    if (task_process.spoiled || (!task->urgent && Passed(cutoff))) return SendRecord(Record("spoiled"));
    begin({task});
    attempt(0);
  }
}

void SpoilProcess() { task_process.spoiled = true; }

bool HasAnswer(const ProbePlan& plan, const std::string& answer) {
  return access(AnswerPath(plan, answer).c_str(), F_OK) == 0;
}

// One that cannot be read is no answer, and not an empty one.
std::optional<Record> ReadAnswer(const ProbePlan& plan, const std::string& answer) {
  return DecodeRecord(Trim(ReadFile(AnswerPath(plan, answer)).value_or("")));
}

bool PollUntil(Deadline deadline, const std::function<bool()>& done) {
  // A look is costly behind a userspace kernel, so a long wait has fewer.
  for (useconds_t pause = 200; !done();
       pause = std::min<useconds_t>(pause + pause / (pause < 10'000 ? 2 : 8), 50'000)) {
    if (Passed(deadline)) return done();
    usleep(pause);
  }
  return true;
}

void SetProcessName(const std::string& name) { prctl(PR_SET_NAME, name.c_str(), 0, 0, 0); }

void IgnorePoliteSignals() {
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2})
    (void)signal(number, SIG_IGN);
}

const std::string& KitFolder() { return task_process.plan->kit; }

bool PlanIsRemote() { return task_process.plan->remote; }

const Strings& GivenPaths() { return task_process.plan->given_paths; }

void ReportProgress(const Record& facts) {
  Record record = TaskRecord("progress");
  AddFacts(record, facts);
  SendRecord(std::move(record));
}

std::optional<Record> AwaitCallback(Deadline deadline) {
  const ProbePlan& plan = *task_process.plan;
  const size_t index = CurrentTask().index;
  if (!std::exchange(task_process.asked_for_callback, true)) {
    SetProcessName(CallbackNamePrefix(plan.session) + std::to_string(index));
    SendRecord(TaskRecord("cue"));
  }
  if (!PollUntil(deadline, [&] { return HasAnswer(plan, CallbackAnswer(index)); })) return std::nullopt;
  return ReadAnswer(plan, CallbackAnswer(index));
}

Result<bool> AskHarness() {
  if (PlanIsRemote()) return false;
  const std::optional<Record> answer = AwaitCallback(CallbackDeadline());
  if (!answer) return Fail("the harness did not answer");
  return DecodePart<Confirmation>(*answer).confirmed;
}

Clock::time_point ProbeStart() { return task_process.plan->started; }

Deadline CallbackDeadline() { return After(task_process.plan->answer_timeout); }

}  // namespace cellcheck
