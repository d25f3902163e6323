// The bounded fork bomb. Children only wait, and end when the task does.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "core/os/fd.h"
#include "probes/operation_table.h"
#include "probes/usage_meter.h"

namespace cellcheck {
namespace {

// The probe's task runner and this task.
constexpr int64_t kProbeProcesses = 2;

Observation StartTasks(UsageMeter& meter, const std::function<Status()>& start_one) {
  for (int64_t alive = kProbeProcesses; alive < meter.Target(); meter.Report(++alive)) {
    if (const Status started = start_one(); !started) return meter.Finish(RefusedOrBroken(started.error(), {EAGAIN}));
  }
  return meter.Finish(Reached());
}

Result<Observation> StartProcesses(const ResourceUse& request) {
  Pipe lifeline = TRY(MakePipe());
  UsageMeter meter(request);
  Observation observation = StartTasks(meter, [&]() -> Status {
    const pid_t pid = fork();
    if (pid != 0) return pid > 0 ? Status{} : FailErrno("forking");
    lifeline.write.Close();
    WaitReadable(lifeline.read.Get(), After(60s));
    _exit(0);
  });
  lifeline.write.Close();
  while (wait(nullptr) > 0) {
  }
  return observation;
}

void* SleepAsThread(void* /*unused*/) {
  sleep(60);
  return nullptr;
}

Observation StartThreads(const ResourceUse& request) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, size_t{128} << 10);
  UsageMeter meter(request);
  return StartTasks(meter, [&]() -> Status {
    pthread_t thread{};
    const int code = pthread_create(&thread, &small, SleepAsThread, nullptr);
    return code == 0 ? Status{} : FailWithCode(code, "starting a thread");
  });
}

}  // namespace

Operations ProcessUseOperations() {
  return {
      {op::kStartProcesses, StartProcesses, Operation::Needs::kNothing},
      {op::kStartThreads, StartThreads, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
