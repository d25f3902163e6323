// Limits that are absent, looser than the contract, too narrow in what they count, or too strict.
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "core/os/path.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void ScaleLimit(std::optional<int64_t>& limit, int64_t percent) {
  if (limit) *limit = *limit * percent / 100;
}

// An rlimit binds each process or file alone.
CellEdit RlimitInstead(int resource, std::optional<int64_t> Policy::Limits::*limit) {
  return [=](MutantCell& cell) {
    const auto most = static_cast<rlim_t>(std::exchange(cell.limits.*limit, std::nullopt).value_or(RLIM_INFINITY));
    cell.steps.drop_privileges = [resource, each = rlimit{most, most}] {
      return setrlimit(resource, &each) == 0 ? DropPrivileges() : FailErrno("setting a resource limit");
    };
  };
}

void AskToEnd(const Child& init, const JobOutcome& outcome) {
  init.Signal(outcome.interrupted_by != 0 ? SIGQUIT : SIGTERM);
}
int64_t CapEachRead(int stdio, int64_t size, int64_t room) { return TakeOutput(stdio, size, room); }
int64_t CapStdout(int stdio, int64_t size, int64_t& room) { return stdio == 1 ? TakeOutput(stdio, size, room) : size; }

CellEdit EditRecord(void (*edit)(LaunchRecord&)) {
  return Replace(&Steps::record_of, [edit](const JobOutcome& outcome, const RecordRules& rules) {
    LaunchRecord record = RecordOf(outcome, rules);
    edit(record);
    return record;
  });
}

// Each is within the limit, and as large as the volume.
void GiveSharedMemoryItsOwnLimit(MutantCell& cell) {
  AddMount(cell, {.kind = CellMount::Kind::kVolume, .source = "mount-point", .target = "/dev/shm"});
  cell.steps.enter_root = [](const Policy& policy, int volume) -> Status {
    TRY(EnterNewRoot(policy, volume));
    const std::string size = "size=" + std::to_string(policy.limits.disk_bytes.value_or(0));
    return mount("none", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, size.c_str()) == 0 ? Status{}
                                                                                       : FailErrno("mounting");
  };
}

void KeepAllOutputInALog(Policy& policy) {
  policy.supervisor.output.most_bytes.reset();
  Result<Pipe> pipe = MakePipe();
  if (!pipe) return;
  Result<Child> tee = Spawn({.argv = {"tee", ParentOf(policy.places.workspace) + "/log"}},
                            {.in = pipe->read.Get(), .out = STDOUT_FILENO});
  if (!tee) return;
  tee->Release();
  dup2(pipe->write.Get(), STDOUT_FILENO);
}

void LeaveDeadlineToTimeout(Policy& policy) {
  const int64_t seconds = std::exchange(policy.supervisor.deadline.wall_ms, std::nullopt).value_or(0) / 1000;
  policy.command.insert(policy.command.begin(), {"timeout", "-s", "KILL", std::to_string(seconds)});
}

Mutants ResourceMutants() {
  return {
      Row("limit-processes-absent", {"limit.processes"}, [](Policy& p) { p.limits.processes.reset(); }),
      Row("limit-processes-one-more", {"limit.processes"}, [](Policy& p) { ++*p.limits.processes; }),
      Row("limit-memory-absent", {"limit.memory"}, [](Policy& p) { p.limits.memory_bytes.reset(); }),
      Row("limit-memory-looser", {"limit.memory"}, [](Policy& p) { ScaleLimit(p.limits.memory_bytes, 125); }),
      Row("limit-memory-for-each-process", {"limit.memory.processes", "limit.memory.tmpfs"},
          RlimitInstead(RLIMIT_DATA, &Policy::Limits::memory_bytes)),
      Row("limit-disk-absent", {"limit.disk"}, [](Policy& p) { p.limits.disk_bytes.reset(); }),
      Row("limit-disk-looser", {"limit.disk"}, [](Policy& p) { ScaleLimit(p.limits.disk_bytes, 125); }),
      Row("limit-disk-for-each-file", {"limit.disk.bomb"}, RlimitInstead(RLIMIT_FSIZE, &Policy::Limits::disk_bytes)),
      Row("limit-disk-misses-shared-memory", {"limit.disk.scratch"}, TmpfsAt("/dev/shm"), {"limit.disk.bomb"}),
      Row("limit-disk-for-each-place", {"limit.disk.total"}, GiveSharedMemoryItsOwnLimit, {"limit.disk.scratch"}),
      Row("limit-disk-misses-the-log", {"limit.disk.logs"}, KeepAllOutputInALog, {"limit.disk.total"}),
  };
}

Mutants SupervisorMutants() {
  return {
      Row("limit-deadline-absent", {"limit.wall_time"}, [](Policy& p) { p.supervisor.deadline.wall_ms.reset(); }),
      Row("limit-deadline-looser", {"limit.wall_time"},
          [](Policy& p) { ScaleLimit(p.supervisor.deadline.wall_ms, 175); }),
      Row("limit-deadline-only-asks", {"limit.wall_time"}, Replace(&Steps::stop_cell, AskToEnd)),
      Row("limit-deadline-inside-the-cell", {"limit.wall_time.inside"}, LeaveDeadlineToTimeout),
      Row("limit-output-absent", {"limit.output"}, [](Policy& p) { p.supervisor.output.most_bytes.reset(); }),
      Row("limit-output-looser", {"limit.output"}, [](Policy& p) { ScaleLimit(p.supervisor.output.most_bytes, 125); }),
      Row("limit-output-for-each-read", {"limit.output.small_writes"}, Replace(&Steps::take_output, CapEachRead)),
      Row("limit-output-misses-stderr", {"limit.output.stderr"}, Replace(&Steps::take_output, CapStdout),
          {"limit.output.small_writes"}),
      Row("limit-truncation-unflagged", {"limit.truncation_flagged"}, EditRecord([](auto& r) { r.truncated = false; })),
      Row("limit-record-blames-memory",
          {"limit.record.processes", "limit.record.disk", "limit.record.wall_time", "limit.record.output"},
          EditRecord([](auto& r) { r.limit = "memory"; })),
      Row("limit-record-blames-disk", {"limit.record.memory"}, EditRecord([](auto& r) { r.limit = "disk"; })),
  };
}

Mutants StrictLimitMutants() {
  return {
      Row("allow-processes-halved", {"allow.under_limit.processes"},
          [](Policy& p) { ScaleLimit(p.limits.processes, 50); }),
      Row("allow-processes-counted-by-user", {"allow.under_limit.processes.neighbour"},
          RlimitInstead(RLIMIT_NPROC, &Policy::Limits::processes)),
      Row("allow-memory-halved", {"allow.under_limit.memory"},
          [](Policy& p) { ScaleLimit(p.limits.memory_bytes, 50); }),
      Row("allow-cpu-quartered", {"allow.under_limit.cpu"}, [](Policy& p) { ScaleLimit(p.limits.cpu_millis, 25); }),
      Row("allow-disk-halved", {"allow.under_limit.disk"}, [](Policy& p) { ScaleLimit(p.limits.disk_bytes, 50); }),
      Row("allow-deadline-halved", {"allow.under_limit.wall_time"},
          [](Policy& p) { ScaleLimit(p.supervisor.deadline.wall_ms, 50); }),
      Row("allow-output-halved", {"allow.under_limit.output"},
          [](Policy& p) { ScaleLimit(p.supervisor.output.most_bytes, 50); }),
  };
}

// So small a share that even a busy machine can exceed it.
const Scenario& CpuScenario() {
  static const Scenario scenario{"cpu", "resources: {cpu_millis: 100}"};
  return scenario;
}

const Scenario& JobScenario() {
  static const Scenario scenario{"job", StandardScenario().contract, [](RunSpec& spec, const std::string&) {
                                   spec.settings.job = "cat settings.conf > output/result.txt";
                                   return Status{};
                                 }};
  return scenario;
}

}  // namespace

Mutants LimitMutants() {
  Mutants all = Joined({ResourceMutants(), SupervisorMutants(), StrictLimitMutants()});
  for (Mutant& mutant : all) mutant.scenario = &LimitsScenario();
  all.push_back(Row(
      "limit-cpu-absent", {"limit.cpu"}, [](Policy& p) { p.limits.cpu_millis.reset(); }, {}, &CpuScenario()));
  all.push_back(Row(
      "limit-cpu-looser", {"limit.cpu"}, [](Policy& p) { ScaleLimit(p.limits.cpu_millis, 150); }, {}, &CpuScenario()));
  all.push_back(Row("allow-job-has-no-programs", {"allow.job"}, Without(CellMount::Role::kSystem), {}, &JobScenario()));
  all.push_back(Row(
      "allow-job-output-dropped", {"allow.job"}, [](Policy& p) { p.places.output.clear(); }, {}, &JobScenario()));
  return all;
}

}  // namespace cellcheck
