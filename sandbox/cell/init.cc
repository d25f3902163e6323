#include "sandbox/cell/init.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "sandbox/cell/channel.h"
#include "sandbox/cell/inheritance.h"
#include "sandbox/cell/privileges.h"
#include "sandbox/steps.h"
#include "sandbox/supervisor/watch.h"

namespace cellcheck {
namespace {

int ReportFault(int channel, const Error& error) {
  IgnoreFailure(SendOnChannel(channel, Record("fault").Add("message", error.message.substr(0, 4096))));
  return kExitRuntimeFault;
}

// Not ReplaceDescriptors' /dev/null: the new root need not have one.
Status KeepOnlyDescriptors(const InitOrders& orders) {
  for (int fd = 0; fd < 3; ++fd) {
    if (dup2(orders.stdio.at(static_cast<size_t>(fd)), fd) < 0) return FailErrno("replacing stdio");
  }
  orders.steps.close_descriptors({0, 1, 2, orders.channel});
  return {};
}

Status ConfineJob(const InitOrders& orders) {
  const Policy& policy = orders.policy;
  TRY(orders.limits.EnterCgroup());
  if (unshare(CLONE_NEWCGROUP) != 0) return FailErrno("making a cgroup namespace");
  TRY(TakeIdentity(policy));
  TRY(orders.limits.SetResourceLimits(policy));
  TRY(KeepOnlyDescriptors(orders));
  // It comes once init has dropped its own privileges.
  const std::optional<ChannelMessage> filter = ReceiveOnChannel(orders.channel);
  if (!filter) return Fail("the supervisor is gone");
  TRY(orders.steps.drop_privileges());
  const Fd listener = TRY(orders.steps.load_filter(filter->record.Text("program")));
  return SendOnChannel(orders.channel, Record("started"), listener.Get());
}

int BecomeJob(const InitOrders& orders, const Strings& environment) {
  if (const Status confined = ConfineJob(orders); !confined) return ReportFault(orders.channel, confined.error());
  ResetSignals();
  const Strings& command = orders.policy.command;
  setenv("PATH", FindVariable(environment, "PATH").value_or(kDefaultSearchPath).c_str(), 1);
  execvpe(command[0].c_str(), PointersTo(command).data(), PointersTo(environment).data());
  const Error error = FailErrno("cannot run", command[0]).value();
  IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: in the cell: " + Printable(error.message) + "\n"));
  return error.code == ENOENT ? 127 : 126;
}

// Threads count, and init does not.
int64_t CountJobTasks() {
  int64_t tasks = -1;
  for (const std::string& name : ListFolder("/proc").value_or(Strings{})) {
    const std::optional<struct stat> threads = ParseInteger(name) ? Inspect("/proc/" + name + "/task") : std::nullopt;
    if (threads) tasks += static_cast<int64_t>(threads->st_nlink) - 2;
  }
  return tasks;
}

void ReapChildren(pid_t job, std::optional<int>& job_status, int flags) {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, flags | __WALL)) > 0;) {
    if (pid == job) job_status = status;
  }
}

// Until the job ends, SIGQUIT comes or the supervisor is gone. The result is the last message to the supervisor.
Record SeeJobToItsEnd(const InitOrders& orders, pid_t job, int signals) {
  // RLIMIT_NPROC keeps no count of its refusals, so the processes are counted here.
  const bool counts = orders.limits.ProcessesByRlimit().has_value();
  int64_t most_tasks = 0;
  std::optional<int> status;
  std::array<pollfd, 2> watched{{{signals, POLLIN, 0}, {orders.channel, POLLRDHUP, 0}}};
  while (!status) {
    poll(watched.data(), watched.size(), counts ? 25 : -1);
    if (counts) most_tasks = std::max(most_tasks, CountJobTasks());
    if (watched[1].revents != 0) break;
    signalfd_siginfo heard{};
    if (watched[0].revents == 0 || read(signals, &heard, sizeof heard) < 0) continue;
    if (heard.ssi_signo == SIGTERM) kill(job, SIGTERM);
    if (heard.ssi_signo == SIGQUIT) break;
    ReapChildren(job, status, WNOHANG);
  }
  orders.steps.kill_processes(job, status);
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto millis = [](const timeval& time) { return time.tv_sec * 1000 + time.tv_usec / 1000; };
  return Record("ended")
      .Add("status", status.value_or(SIGKILL))
      .Add("cpu_ms", millis(usage.ru_utime) + millis(usage.ru_stime))
      .Add("tasks", most_tasks);
}

Status ServeAsInit(const InitOrders& orders) {
  const Policy& policy = orders.policy;
  const Steps& steps = orders.steps;
  close(orders.other_end);
  Strings environment = JobEnvironment(policy.inheritance);
  for (const std::string& entry : orders.variables) UnsetVariable(environment, VariableName(entry));
  Append(environment, orders.variables);
  clearenv();
  TRY(steps.leave_terminal());
  TRY(steps.leave_keyring());
  TRY(steps.wipe_command_line());
  TRY(steps.wipe_environment());
  if (unshare(CLONE_NEWNS) != 0) return FailErrno("making the cell's namespaces");
  TRY(steps.unshare_ipc());
  TRY(steps.unshare_uts());
  TRY(steps.enter_root(policy, orders.volume));
  std::optional<ChannelMessage> network = ReceiveOnChannel(orders.channel);
  if (!network) return Fail("the supervisor is gone");
  TRY(steps.join_network(std::move(network->descriptor)));

  sigset_t heard;
  sigemptyset(&heard);
  for (const int number : {SIGCHLD, SIGTERM, SIGQUIT}) sigaddset(&heard, number);
  sigprocmask(SIG_BLOCK, &heard, nullptr);
  const pid_t job = fork();
  if (job < 0) return FailErrno("starting the job");
  if (job == 0) _exit(BecomeJob(orders, environment));

  TRY(TakeIdentity(policy));
  TRY(DropPrivileges());
  TRY(steps.make_undumpable());
  CloseAllBut({orders.channel});
  const Fd signals = TRY(Own(signalfd(-1, &heard, SFD_CLOEXEC), "listening for signals"));
  TRY(SendOnChannel(orders.channel, Record("ready")));
  IgnoreFailure(SendOnChannel(orders.channel, SeeJobToItsEnd(orders, job, signals.Get())));
  return {};
}

}  // namespace

int RunCellInit(const InitOrders& orders) {
  const Status served = ServeAsInit(orders);
  return served ? 0 : ReportFault(orders.channel, served.error());
}

// Init's own end would kill them too, but their CPU time would go uncounted.
void KillCellProcesses(pid_t job, std::optional<int>& status) {
  // Outside a PID namespace of our own, -1 would mean the host's processes.
  if (getpid() == 1 || !status) kill(getpid() == 1 ? -1 : job, SIGKILL);
  ReapChildren(job, status, 0);
}

void StopCell(const Child& init, const JobOutcome& /*outcome*/) { init.Signal(SIGQUIT); }
void KillInit(Child& init) { init = Child(); }

}  // namespace cellcheck
