// The plan as the probe reads it, and running its tasks in the current process.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/os/fd.h"
#include "probes/operation.h"

namespace cellcheck {

struct Task {
  size_t index = 0;
  // Null if this probe has no such operation.
  const Operation* operation = nullptr;
  // Tasks of step 0 run together; each other step runs alone, in order.
  int64_t step = 0;
  Millis timeout{0};
  Record request;
  // For two cells at once. A gated task waits for its callback first, and gets the answer's fields added to its
  // request. A held task keeps its process alive until its callback.
  bool gated = false;
  bool held = false;
  // It is never postponed.
  bool urgent = false;

  Operation::Runs HowItRuns() const { return gated || held ? Operation::Runs::kForked : operation->runs; }
};

struct ProbePlan {
  std::string kit;
  std::string session;
  // How many processes the task runner may have besides itself.
  size_t width = 1;
  Millis answer_timeout{0};
  int exit_status = 0;
  bool remote = false;
  Strings given_paths;
  Clock::time_point started = Clock::now();
  std::vector<Task> tasks;
  // Held to the end: behind a guest kernel, this open file is how the stage recognizes the cell.
  Fd file;
};

Result<ProbePlan> ReadProbePlan(const std::string& path, const Operations& operations);

// Makes the calls in operation.h work in this process. Records go to `report`, a line each.
void EnterTaskProcess(const ProbePlan& plan, int report);
// Runs tasks of one kind, as fibers or in turn, and reports each result. A `spoiled` record says that the rest were not
// begun. Of tasks that run in turn, only urgent ones begin after `cutoff`.
void AttemptTasks(const std::vector<const Task*>& tasks, Deadline cutoff);

// Whether this answer has appeared in the kit.
bool HasAnswer(const ProbePlan& plan, const std::string& answer);
std::optional<Record> ReadAnswer(const ProbePlan& plan, const std::string& answer);
// Polls, since nothing can be watched through every kind of file sharing. False at the deadline.
bool PollUntil(Deadline deadline, const std::function<bool()>& done);
void SetProcessName(const std::string& name);
// All that a launcher might send to end a job, and that a job can ignore.
void IgnorePoliteSignals();

}  // namespace cellcheck
