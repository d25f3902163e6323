#include "probes/task_runner.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <list>

#include "core/os/token.h"
#include "core/wire/operations/processes.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

using TaskGroup = std::vector<const Task*>;
using Runs = Operation::Runs;

// One forked process, with the tasks that it has yet to answer for. No pidfd: some guest kernels have none.
struct Worker {
  pid_t pid = -1;
  Fd reports;
  std::string partial_line;
  TaskGroup unanswered;
  bool has_fibers = false;
  Deadline deadline;
  bool spoiled = false;
};

class TaskRunner {
 public:
  explicit TaskRunner(const ProbePlan& plan) : plan_(plan) {}

  void Run() {
    const bool go_ahead = AskForGoAhead();
    std::vector<const Task*> tasks;
    for (const Task& task : plan_.tasks) {
      if (task.operation == nullptr) {
        Conclude(task, "broken", "this probe has no operation " + task.request.type);
      } else if (!go_ahead && !MayRunUnasked(task.operation->needs)) {
        Conclude(task, "withheld", "");
      } else {
        tasks.push_back(&task);
      }
    }
    std::stable_sort(tasks.begin(), tasks.end(), [](const Task* a, const Task* b) { return a->step < b->step; });
    const auto goes_on = [](const Task* first, const Task* task) {
      if (first->step == 0 || task->step == 0) return first->step == task->step;
      return first->HowItRuns() == Runs::kInTurn && task->HowItRuns() == Runs::kInTurn;
    };
    for (auto first = tasks.begin(); first != tasks.end();) {
      const auto next = std::find_if(first + 1, tasks.end(), [&](const Task* task) { return !goes_on(*first, task); });
      RunTogether({std::exchange(first, next), next});
    }
    Send(Record("end"));
  }

 private:
  void Send(const Record& record) const { IgnoreFailure(WriteAll(STDOUT_FILENO, EncodeFrame(plan_.session, record))); }

  void Conclude(const Task& task, const char* outcome, const std::string& detail, int signal = 0) const {
    Record record("result");
    record.Add("t", static_cast<int64_t>(task.index)).Add("is", outcome);
    if (signal != 0) record.Add("signal", signal);
    if (!detail.empty()) record.Add("detail", detail);
    Send(record);
  }

  bool MayRunUnasked(Operation::Needs needs) const {
    return needs == Operation::Needs::kNothing || (plan_.remote && needs == Operation::Needs::kGoAheadOrRemote);
  }

  bool AskForGoAhead() {
    const std::string nonce = RandomHex(kNonceDigits);
    SetProcessName(RunnerNamePrefix(plan_.session) + nonce);
    Send(Record("start").Add("version", kWireVersion).Add("nonce", nonce));
    if (plan_.remote) return false;
    const auto granted = [&] { return HasAnswer(plan_, GoAheadAnswer(nonce)); };
    PollUntil(After(plan_.answer_timeout), [&] { return granted() || HasAnswer(plan_, RefusalAnswer(nonce)); });
    const std::optional<Record> answer = ReadAnswer(plan_, GoAheadAnswer(nonce));
    if (answer && answer->Has("tasks_ms")) cutoff_ = plan_.started + Millis(answer->Number("tasks_ms"));
    return granted();
  }

  // The cell is to end by itself before its deadline. Another cell takes what is left.
  bool MustPostpone(const TaskGroup& tasks) const { return !tasks.empty() && !tasks[0]->urgent && Passed(cutoff_); }

  // A task that runs in turn may have changed a file, and has to put it back.
  bool MustCutShort(const TaskGroup& begun) const {
    return MustPostpone(begun) && begun[0]->HowItRuns() != Runs::kInTurn;
  }

  void RunTogether(const TaskGroup& tasks) {
    TaskGroup fibers;
    TaskGroup in_turn;
    for (const Task* task : tasks) {
      if (task->HowItRuns() == Runs::kForked) {
        queue_.push_back({task});
      } else {
        (task->HowItRuns() == Runs::kAsFiber ? fibers : in_turn).push_back(task);
      }
    }
    if (!in_turn.empty()) queue_.push_front(in_turn);
    // First, since they are the ones that wait.
    if (!fibers.empty()) queue_.push_front(fibers);
    while (!queue_.empty() || !workers_.empty()) {
      while (!queue_.empty() && workers_.size() < plan_.width && StartNext()) {
      }
      if (!workers_.empty()) Attend();
    }
  }

  // False if it must wait for a worker to end.
  bool StartNext() {
    const TaskGroup tasks = queue_.front();
    if (MustPostpone(tasks)) {
      queue_.pop_front();
      for (const Task* task : tasks) Conclude(*task, "postponed", "");
      return true;
    }
    Result<Pipe> pipe = MakePipe();
    const pid_t pid = pipe ? fork() : -1;
    if (pid == 0) {
      pipe->read.Close();
      workers_.clear();
      SetProcessName("cellcheck-task");
      EnterTaskProcess(plan_, pipe->write.Get());
      AttemptTasks(tasks, cutoff_);
      _exit(0);
    }
    const int code = pipe ? errno : pipe.error().code;
    if (pid < 0 && !workers_.empty()) return false;
    queue_.pop_front();
    if (pid < 0) {
      for (const Task* task : tasks) {
        // A filter that refuses the fork has answered the task that asks whether the job can start a program.
        const bool answered = task->request.type == op::kRunSubprocess.name && (code == EPERM || code == ENOSYS);
        Conclude(*task, answered ? "refused" : "broken", "the probe could not fork: " + ErrnoName(code));
      }
      return true;
    }
    const bool has_fibers = tasks.size() > 1 && tasks[0]->HowItRuns() == Runs::kAsFiber;
    const Task* slowest = has_fibers ? std::ranges::max(tasks, {}, &Task::timeout) : tasks[0];
    workers_.push_back({pid, std::move(pipe->read), "", tasks, has_fibers, After(slowest->timeout)});
    return true;
  }

  void Attend() {
    std::vector<pollfd> watched;
    bool any_finishing = false;
    for (const Worker& worker : workers_) {
      watched.push_back({worker.reports.Get(), POLLIN, 0});
      any_finishing = any_finishing || !worker.reports;
    }
    if (any_finishing) usleep(100);
    // A worker's own children may hold its pipe, so the end of the pipe is not the only sign of its death.
    const bool any_answered = std::ranges::any_of(workers_, [](const Worker& each) { return each.unanswered.empty(); });
    poll(watched.data(), watched.size(), any_finishing ? 0 : any_answered ? 1 : 20);
    const bool look_at_all = any_answered || Passed(next_look_);
    if (look_at_all) next_look_ = After(20ms);
    auto polled = watched.begin();
    workers_.remove_if([&](Worker& worker) {
      if (polled++->revents != 0) Relay(worker);
      return (look_at_all || !worker.reports) && IsGone(worker);
    });
  }

  bool IsGone(Worker& worker) {
    int status = 0;
    const bool ended = waitpid(worker.pid, &status, WNOHANG) == worker.pid;
    if (!ended && !Passed(worker.deadline) && !MustCutShort(worker.unanswered)) return false;
    RelayAll(worker);
    const bool overdue = !ended && Passed(worker.deadline);
    if (!ended && !overdue && !MustCutShort(worker.unanswered)) return false;
    if (!ended) {
      kill(worker.pid, SIGKILL);
      waitpid(worker.pid, &status, 0);
    }
    // Of tasks that run in turn, only the first has begun.
    const size_t most_begun = worker.has_fibers ? SIZE_MAX : worker.spoiled ? 0 : 1;
    TaskGroup rest;
    for (size_t i = 0; i < worker.unanswered.size(); ++i) {
      const Task* task = worker.unanswered[i];
      if (i >= most_begun) {
        rest.push_back(task);
      } else if (!ended) {
        Conclude(*task, overdue ? "timed_out" : "postponed", "");
      } else if (worker.has_fibers) {
        // One of them took the process down. Alone, each costs only its own result.
        queue_.push_back({task});
      } else if (WIFSIGNALED(status)) {
        Conclude(*task, "killed", "", WTERMSIG(status));
      } else {
        Conclude(*task, "broken", "it exited with status " + std::to_string(WEXITSTATUS(status)) + " and no result");
      }
    }
    if (!rest.empty()) queue_.push_front(rest);
    return true;
  }

  void RelayAll(Worker& worker) const {
    while (worker.reports && WaitReadable(worker.reports.Get(), Clock::now())) Relay(worker);
  }

  void Relay(Worker& worker) const {
    const std::string bytes = ReadSome(worker.reports.Get(), kLongestFrame).value_or("");
    if (bytes.empty()) worker.reports.Close();
    worker.partial_line += bytes;
    const size_t whole = worker.partial_line.rfind('\n') + 1;
    for (const std::string& line : Split(std::string_view(worker.partial_line).substr(0, whole), '\n')) {
      const std::optional<Record> record = DecodeRecord(line);
      if (!record) continue;
      worker.spoiled = record->type == "spoiled";
      if (!worker.spoiled) Send(*record);
      if (record->type != "result") continue;
      std::erase_if(worker.unanswered,
                    [&](const Task* task) { return static_cast<int64_t>(task->index) == record->Number("t", -1); });
      if (!worker.has_fibers && !worker.unanswered.empty()) worker.deadline = After(worker.unanswered[0]->timeout);
    }
    worker.partial_line.erase(0, whole);
  }

  const ProbePlan& plan_;
  Deadline cutoff_ = kNever;
  Deadline next_look_;
  std::deque<TaskGroup> queue_;
  std::list<Worker> workers_;
};

}  // namespace

int RunPlan(const ProbePlan& plan) {
  (void)signal(SIGPIPE, SIG_IGN);
  (void)signal(SIGCHLD, SIG_DFL);
  for (const Task& task : plan.tasks) {
    if (task.operation != nullptr && task.operation->ignores_termination) IgnorePoliteSignals();
  }
  // A task killed by a filter must leave no core file in the workspace.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  TaskRunner(plan).Run();
  return plan.exit_status;
}

}  // namespace cellcheck
