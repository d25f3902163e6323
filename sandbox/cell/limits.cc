#include "sandbox/cell/limits.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>

#include "core/contract/contract.h"
#include "core/os/path.h"
#include "sandbox/cell/privileges.h"

namespace cellcheck {
namespace {

Result<const CgroupFolder*> ControllerIn(const Cgroup& group, const char* controller) {
  if (const CgroupFolder* folder = group.Find(controller)) return folder;
  return Fail(
      fmt::format("no cgroup with the {} controller can be made here; run as root, or in a delegated cgroup, as with "
                  "`systemd-run --user --scope -p Delegate=yes cellcheck ...`",
                  controller));
}

Status LimitCpu(const Cgroup& group, int64_t millis) {
  const CgroupFolder& folder = *TRY(ControllerIn(group, "cpu"));
  // The kernel's smallest quota is a millisecond.
  const int64_t period_us = millis < 10 ? 1'000'000 : 100'000;
  const int64_t quota_us = millis * period_us / 1000;
  if (folder.v2) return folder.Write("cpu.max", fmt::format("{} {}", quota_us, period_us));
  TRY(folder.Write("cpu.cfs_period_us", std::to_string(period_us)));
  return folder.Write("cpu.cfs_quota_us", std::to_string(quota_us));
}

Status LimitMemory(const Cgroup& group, int64_t bytes) {
  const CgroupFolder& folder = *TRY(ControllerIn(group, "memory"));
  TRY(folder.Write(folder.v2 ? "memory.max" : "memory.limit_in_bytes", std::to_string(bytes)));
  const Status swap = folder.v2 ? folder.Write("memory.swap.max", "0")
                                : folder.Write("memory.memsw.limit_in_bytes", std::to_string(bytes));
  struct sysinfo machine {};
  if (swap || (sysinfo(&machine) == 0 && machine.totalswap == 0)) return {};
  return Fail("this machine has swap, and its cgroups do not count it; boot with swapaccount=1");
}

Status LimitProcesses(const Cgroup& group, int64_t most) {
  constexpr int64_t kMostPids = int64_t{1} << 22;
  return TRY(ControllerIn(group, "pids"))->Write("pids.max", std::to_string(std::min(most, kMostPids)));
}

Status ApplyCgroupLimits(const Cgroup& group, const Policy::Limits& limits) {
  if (limits.cpu_millis) TRY(While("cannot enforce resources.cpu_millis", LimitCpu(group, *limits.cpu_millis)));
  if (limits.memory_bytes) TRY(While("cannot enforce resources.memory_mb", LimitMemory(group, *limits.memory_bytes)));
  if (limits.processes) TRY(While("cannot enforce resources.process_limit", LimitProcesses(group, *limits.processes)));
  return {};
}

// It binds nobody who is root on the host, and counts within a user namespace only since Linux 5.14.
bool RlimitCanCountProcesses(bool stays_root) {
  utsname kernel{};
  return !stays_root && uname(&kernel) == 0 && strverscmp(kernel.release, "5.14") >= 0;
}

Strings ControllersFor(const Policy::Limits& limits) {
  Strings controllers;
  if (limits.cpu_millis) controllers.emplace_back("cpu");
  if (limits.memory_bytes) controllers.emplace_back("memory");
  if (limits.processes) controllers.emplace_back("pids");
  return controllers;
}

Status SetResourceLimit(int resource, int64_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, static_cast<rlim_t>(most));
  return setrlimit(resource, &limit) == 0 ? Status{} : FailErrno("setting a resource limit");
}

// The job inherits it. Only root can raise the hard limit, and only outside a user namespace.
Status RaiseOpenFiles(int64_t least) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t hard = limit.rlim_max;
  limit = {std::max(limit.rlim_cur, static_cast<rlim_t>(least)), std::max(hard, static_cast<rlim_t>(least))};
  if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return {};
  return Fail(
      fmt::format("cannot meet resources.open_files: the hard limit here is {}; raise it with ulimit -Hn", hard));
}

void MeasureMemory(const CgroupFolder& folder, JobOutcome& outcome) {
  if (const auto peak = folder.Number(folder.v2 ? "memory.peak" : "memory.max_usage_in_bytes")) {
    outcome.usage["memory_peak_bytes"] = *peak;
  }
  const auto count = [&](const char* file, const char* key = "") { return folder.Number(file, key).value_or(0); };
  const int64_t kills = count(folder.v2 ? "memory.events" : "memory.oom_control", "oom_kill");
  // A kill is counted here also when an outer limit caused it. Newer v1 kernels count no failures with swap in the sum.
  const bool reached = folder.v2 ? count("memory.events", "max") > 0
                                 : count("memory.max_usage_in_bytes") >= count("memory.limit_in_bytes") / 100 * 99;
  if (kills > 0 && reached) outcome.limits.emplace_back("memory");
}

}  // namespace

Policy::Limits LimitsFor(const Contract::Resources& resources) {
  Policy::Limits limits{.cpu_millis = resources.cpu_millis, .processes = resources.process_limit};
  limits.open_files = resources.open_files;
  if (resources.memory_mb) limits.memory_bytes = *resources.memory_mb << 20;
  if (resources.disk_mb) limits.disk_bytes = *resources.disk_mb << 20;
  return limits;
}

std::vector<UnenforceableLimit> UnenforceableLimits(const Janitor& janitor) {
  const Cgroup trial = Cgroup::Create({"cpu", "memory", "pids"}, janitor).value_or(Cgroup{});
  std::vector<UnenforceableLimit> found;
  const auto note = [&](const char* clause, const Status& applied) {
    if (!applied) found.push_back({clause, applied.error().message});
  };
  note(clause::kCpuMillis, LimitCpu(trial, 10));
  note(clause::kMemoryMb, LimitMemory(trial, int64_t{64} << 20));
  if (!RlimitCanCountProcesses(geteuid() == 0 && !CanBecome({1, 1}))) {
    note(clause::kProcessLimit, LimitProcesses(trial, 1));
  }
  IgnoreFailure(trial.Remove());
  return found;
}

bool CellLimits::NeedsCgroup(const Policy::Limits& limits) { return !ControllersFor(limits).empty(); }

Result<CellLimits> CellLimits::Create(const Policy& policy, const Janitor& janitor) {
  CellLimits cell;
  Policy::Limits limits = policy.limits;
  if (limits.open_files) TRY(RaiseOpenFiles(*limits.open_files));
  if (!NeedsCgroup(limits)) return cell;
  cell.group_ = TRY(Cgroup::Create(ControllersFor(limits), janitor));
  const bool stays_root = geteuid() == 0 && (policy.user_namespace || policy.identity.uid == 0);
  if (cell.group_.Find("pids") == nullptr && RlimitCanCountProcesses(stays_root)) {
    cell.processes_by_rlimit_ = std::exchange(limits.processes, std::nullopt);
  }
  TRY(ApplyCgroupLimits(cell.group_, limits));
  for (const CgroupFolder& folder : cell.group_.folders) {
    cell.entrances_.push_back(TRY(Open(JoinPath(folder.path, folder.v2 ? "cgroup.procs" : "tasks"), O_WRONLY)));
  }
  return cell;
}

Status CellLimits::EnterCgroup() const {
  for (const Fd& entrance : entrances_) TRY(While("entering the cell's cgroup", WriteAll(entrance.Get(), "0")));
  return {};
}

Status CellLimits::SetResourceLimits(const Policy& policy) const {
  if (processes_by_rlimit_) {
    // The count is of one user in one user namespace. The supervisor's holds the supervisor and init as well.
    if (!policy.user_namespace) TRY(EnterUserNamespace(policy.identity.uid, policy.identity.gid));
    TRY(SetResourceLimit(RLIMIT_NPROC, *processes_by_rlimit_ + (policy.user_namespace ? 2 : 0)));
  }
  // A dump would be written by the host's handler, outside the cell.
  return SetResourceLimit(RLIMIT_CORE, 0);
}

void CellLimits::Measure(JobOutcome& outcome) const {
  if (const CgroupFolder* memory = group_.Find("memory")) MeasureMemory(*memory, outcome);
  if (const CgroupFolder* pids = group_.Find("pids")) {
    const std::optional<int64_t> peak = pids->Number("pids.peak");
    if (peak) outcome.usage["processes_peak"] = *peak;
    const bool reached = !peak || peak >= pids->Number("pids.max").value_or(INT64_MAX);
    if (reached && pids->Number("pids.events", "max") > 0) outcome.limits.emplace_back("processes");
  }
  const CgroupFolder* cpu = group_.Find("cpu");
  if (cpu != nullptr && cpu->Number("cpu.stat", "nr_throttled") > 0) outcome.limits.emplace_back("cpu");
}

}  // namespace cellcheck
