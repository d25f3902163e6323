#include "sandbox/cell/init.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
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
#include "sandbox/cell/namespaces.h"
#include "sandbox/cell/privileges.h"
#include "sandbox/cell/root.h"
#include "sandbox/cell/syscall_filter.h"
#include "sandbox/supervisor/watch.h"

namespace cellcheck {
namespace {

int ReportFault(int channel, const Error& error) {
  IgnoreFailure(SendOnChannel(channel, Record("fault").Add("message", error.message.substr(0, 4096))));
  return kExitRuntimeFault;
}

// Not ReplaceDescriptors' /dev/null: the new root need not have one.
Status KeepOnlyDescriptors(const InitOrders& orders, std::vector<int> kept) {
  for (int fd = 0; fd < 3; ++fd) {
    if (dup2(orders.stdio.at(static_cast<size_t>(fd)), fd) < 0) return FailErrno("replacing stdio");
    kept.push_back(fd);
  }
  kept.push_back(orders.channel);
  std::sort(kept.begin(), kept.end());
  CloseAllBut(kept);
  return {};
}

Status ConfineJob(const InitOrders& orders) {
  const Policy& policy = orders.policy;
  TRY(orders.limits.EnterCgroup());
  if (policy.namespaces.cgroup && unshare(CLONE_NEWCGROUP) != 0) return FailErrno("making a cgroup namespace");
  TRY(TakeIdentity(policy));
  TRY(orders.limits.SetResourceLimits(policy));
  TRY(KeepOnlyDescriptors(orders, orders.passed_descriptors));
  // It comes once init has dropped its own privileges.
  const std::optional<ChannelMessage> filter = ReceiveOnChannel(orders.channel);
  if (!filter) return Fail("the supervisor is gone");
  // Without no_new_privs, loading a filter takes a capability.
  if (policy.privileges.no_new_privs) TRY(DropPrivileges(policy.privileges));
  if (!policy.privileges.no_new_privs) TRY(DropPrivileges({-1, -1, 0, -1, 0, false}));
  const Fd listener = policy.syscalls.filtered ? TRY(LoadSyscallFilter(filter->record.Text("program"))) : Fd();
  if (!policy.privileges.no_new_privs) TRY(DropPrivileges(policy.privileges));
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

class Reaper {
 public:
  Reaper(const InitOrders& orders, pid_t job) : orders_(orders), policy_(orders.policy), job_(job) {}

  void Run(int signals) {
    // RLIMIT_NPROC keeps no count of its refusals, so the processes are counted here.
    const bool counts = orders_.limits.ProcessesByRlimit() && policy_.namespaces.pid;
    const bool outlives =
        !policy_.lifecycle.ends_with_job || policy_.supervisor.deadline.action == DeadlineRules::Action::kAbandon;
    std::array<pollfd, 2> watched{{{signals, POLLIN, 0}, {outlives ? -1 : orders_.channel, POLLRDHUP, 0}}};
    while (true) {
      poll(watched.data(), watched.size(), counts ? 25 : -1);
      if (counts) most_tasks_ = std::max(most_tasks_, CountJobTasks());
      if (watched[1].revents != 0) break;
      signalfd_siginfo heard{};
      if (watched[0].revents == 0 || read(signals, &heard, sizeof heard) < 0) continue;
      if (heard.ssi_signo == SIGTERM && !status_) kill(job_, SIGTERM);
      if (heard.ssi_signo == SIGQUIT || !ReapSome()) break;
    }
    if (reported_) return;
    DestroyTheRest();
    Report();
  }

 private:
  // False when there is nothing more to wait for.
  bool ReapSome() {
    const bool any_left = Reap(WNOHANG);
    if (!status_) return true;
    if (policy_.lifecycle.ends_with_job) return false;
    if (!reported_) Report();
    return any_left;
  }

  bool Reap(int flags) {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, flags | __WALL)) > 0) {
      if (pid == job_) status_ = status;
    }
    return pid == 0;
  }

  // Our own end would kill them too, but their CPU time would go uncounted.
  void DestroyTheRest() {
    if (getpid() == 1) {
      kill(-1, SIGKILL);
    } else if (!status_) {
      kill(job_, SIGKILL);
    }
    Reap(0);
  }

  void Report() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    const auto millis = [](const timeval& time) { return time.tv_sec * 1000 + time.tv_usec / 1000; };
    IgnoreFailure(SendOnChannel(orders_.channel, Record("ended")
                                                     .Add("status", status_.value_or(SIGKILL))
                                                     .Add("cpu_ms", millis(usage.ru_utime) + millis(usage.ru_stime))
                                                     .Add("tasks", most_tasks_)));
    reported_ = true;
  }

  const InitOrders& orders_;
  const Policy& policy_;
  pid_t job_;
  std::optional<int> status_;
  int64_t most_tasks_ = 0;
  bool reported_ = false;
};

Status JoinCellNetwork(const InitOrders& orders) {
  const std::optional<ChannelMessage> network = ReceiveOnChannel(orders.channel);
  if (!network) return Fail("the supervisor is gone");
  if (orders.policy.namespaces.network && setns(network->descriptor.Get(), CLONE_NEWNET) != 0) {
    return FailErrno("entering the cell's network");
  }
  return {};
}

Status ServeAsInit(const InitOrders& orders) {
  const Policy& policy = orders.policy;
  close(orders.other_end);
  Strings environment = JobEnvironment(policy.inheritance);
  for (const std::string& entry : orders.variables) UnsetVariable(environment, VariableName(entry));
  Append(environment, orders.variables);
  TRY(PartFromCaller(policy.inheritance));
  TRY(EnterCellNamespaces(policy.namespaces));
  TRY(EnterNewRoot(policy, orders.volume));
  TRY(JoinCellNetwork(orders));

  sigset_t heard;
  sigemptyset(&heard);
  for (const int number : {SIGCHLD, SIGTERM, SIGQUIT}) sigaddset(&heard, number);
  sigprocmask(SIG_BLOCK, &heard, nullptr);
  const pid_t job = fork();
  if (job < 0) return FailErrno("starting the job");
  if (job == 0) _exit(BecomeJob(orders, environment));

  TRY(TakeIdentity(policy));
  TRY(DropPrivileges({}));
  // Our memory still holds the caller's environment. This closes it, and our descriptors, to the job.
  if (prctl(PR_SET_DUMPABLE, policy.inheritance.init_environment ? 1 : 0, 0, 0, 0) != 0)
    return FailErrno("closing init");
  CloseAllBut({orders.channel});
  const Fd signals = TRY(Own(signalfd(-1, &heard, SFD_CLOEXEC), "listening for signals"));
  TRY(SendOnChannel(orders.channel, Record("ready")));
  Reaper(orders, job).Run(signals.Get());
  return {};
}

}  // namespace

int RunCellInit(const InitOrders& orders) {
  const Status served = ServeAsInit(orders);
  return served ? 0 : ReportFault(orders.channel, served.error());
}

}  // namespace cellcheck
