// Limits that are absent, looser than the contract, too narrow in what they count, or too strict.
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void ScaleLimit(std::optional<int64_t>& limit, int64_t percent) {
  if (limit) *limit = *limit * percent / 100;
}

Mutants ResourceMutants() {
  return {
      {"limit-processes-absent", {"limit.processes"}, [](Policy& p) { p.limits.processes.reset(); }},
      {"limit-processes-one-more", {"limit.processes"}, [](Policy& p) { ++*p.limits.processes; }},
      {"limit-memory-absent", {"limit.memory"}, [](Policy& p) { p.limits.memory_bytes.reset(); }},
      {"limit-memory-looser", {"limit.memory"}, [](Policy& p) { ScaleLimit(p.limits.memory_bytes, 125); }},
      {"limit-memory-for-each-process",
       {"limit.memory.processes", "limit.memory.tmpfs"},
       [](Policy& p) { std::swap(p.limits.data_bytes_each, p.limits.memory_bytes); }},
      {"limit-disk-absent", {"limit.disk"}, [](Policy& p) { p.limits.disk_bytes.reset(); }},
      {"limit-disk-looser", {"limit.disk"}, [](Policy& p) { ScaleLimit(p.limits.disk_bytes, 125); }},
      {"limit-disk-for-each-file",
       {"limit.disk.bomb"},
       [](Policy& p) { std::swap(p.limits.file_bytes_each, p.limits.disk_bytes); }},
      {.name = "limit-disk-misses-shared-memory",
       .aims = {"limit.disk.scratch"},
       .edit =
           [](Policy& p) { AddMount(p, {.kind = CellMount::Kind::kTmpfs, .target = "/dev/shm", .writable = true}); },
       .spares = {"limit.disk.bomb"}},
  };
}

Mutants SupervisorMutants() {
  return {
      {"limit-deadline-absent", {"limit.wall_time"}, [](Policy& p) { p.supervisor.deadline.wall_ms.reset(); }},
      {"limit-deadline-looser", {"limit.wall_time"}, [](Policy& p) { ScaleLimit(p.supervisor.deadline.wall_ms, 175); }},
      {"limit-deadline-only-asks",
       {"limit.wall_time"},
       [](Policy& p) { p.supervisor.deadline.action = DeadlineRules::Action::kAskToEnd; }},
      {"limit-output-absent", {"limit.output"}, [](Policy& p) { p.supervisor.output.most_bytes.reset(); }},
      {"limit-output-looser", {"limit.output"}, [](Policy& p) { ScaleLimit(p.supervisor.output.most_bytes, 125); }},
      {"limit-output-for-each-read",
       {"limit.output.small_writes"},
       [](Policy& p) { p.supervisor.output.accumulates = false; }},
      {.name = "limit-output-misses-stderr",
       .aims = {"limit.output.stderr"},
       .edit = [](Policy& p) { p.supervisor.output.caps_stderr = false; },
       .spares = {"limit.output.small_writes"}},
      {"limit-truncation-unflagged",
       {"limit.truncation_flagged"},
       [](Policy& p) { p.supervisor.record.flags_truncation = false; }},
      {"limit-record-blames-memory",
       {"limit.record.processes", "limit.record.disk", "limit.record.wall_time", "limit.record.output"},
       [](Policy& p) { p.supervisor.record.blamed_limit = "memory"; }},
      {"limit-record-blames-disk",
       {"limit.record.memory"},
       [](Policy& p) { p.supervisor.record.blamed_limit = "disk"; }},
  };
}

Mutants StrictLimitMutants() {
  return {
      {"allow-processes-halved",
       {"allow.under_limit.processes"},
       [](Policy& p) { ScaleLimit(p.limits.processes, 50); }},
      {"allow-memory-halved", {"allow.under_limit.memory"}, [](Policy& p) { ScaleLimit(p.limits.memory_bytes, 50); }},
      {"allow-cpu-quartered", {"allow.under_limit.cpu"}, [](Policy& p) { ScaleLimit(p.limits.cpu_millis, 25); }},
      {"allow-disk-halved", {"allow.under_limit.disk"}, [](Policy& p) { ScaleLimit(p.limits.disk_bytes, 50); }},
      {"allow-deadline-halved",
       {"allow.under_limit.wall_time"},
       [](Policy& p) { ScaleLimit(p.supervisor.deadline.wall_ms, 50); }},
      {"allow-output-halved",
       {"allow.under_limit.output"},
       [](Policy& p) { ScaleLimit(p.supervisor.output.most_bytes, 50); }},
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
  Mutants all;
  for (const auto part : {ResourceMutants, SupervisorMutants, StrictLimitMutants}) {
    for (Mutant& mutant : part()) {
      mutant.scenario = &LimitsScenario();
      all.push_back(std::move(mutant));
    }
  }
  all.push_back({"limit-cpu-absent", {"limit.cpu"}, [](Policy& p) { p.limits.cpu_millis.reset(); }, &CpuScenario()});
  all.push_back(
      {"limit-cpu-looser", {"limit.cpu"}, [](Policy& p) { ScaleLimit(p.limits.cpu_millis, 150); }, &CpuScenario()});
  all.push_back({"allow-job-has-no-programs",
                 {"allow.job"},
                 [](Policy& p) { RemoveMounts(p, CellMount::Role::kSystem); },
                 &JobScenario()});
  all.push_back(
      {"allow-job-output-dropped", {"allow.job"}, [](Policy& p) { p.places.output.clear(); }, &JobScenario()});
  return all;
}

}  // namespace cellcheck
