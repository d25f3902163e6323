#include "adapters/supervisor/outcome.h"

#include "core/files.h"

namespace cellcheck {
namespace {

// Of several, the one that did the most to the job.
std::string LimitThatFired(const JobOutcome& outcome) {
  if (outcome.timed_out) return "wall_time";
  for (const char* limit : {"memory", "processes", "disk"}) {
    if (Has(outcome.limits, limit)) return limit;
  }
  if (outcome.truncated || Has(outcome.limits, "output")) return "output";
  return Has(outcome.limits, "cpu") ? "cpu" : "";
}

std::string FailureClassOf(const JobOutcome& outcome) {
  if (!outcome.fault.empty() || outcome.interrupted_by != 0) return "runtime_fault";
  if (outcome.timed_out || outcome.truncated || Has(outcome.limits, "output")) return "capacity_limit";
  if (outcome.status && outcome.status->Succeeded()) return outcome.output_refused ? "policy_denial" : "";
  // Throttling slows a job and never fails it.
  const std::string limit = LimitThatFired(outcome);
  if (!limit.empty() && limit != "cpu") return "capacity_limit";
  return outcome.obstructed ? "policy_denial" : "task_error";
}

}  // namespace

void JobOutcome::NoteDenial(const std::string& denial) {
  constexpr size_t kMostDenials = 64;
  constexpr size_t kLongestDenial = 300;
  if (denials.size() > kMostDenials) return;
  const std::string text = Printable(denial.substr(0, kLongestDenial));
  if (!Has(denials, text)) denials.push_back(denials.size() < kMostDenials ? text : "and more");
}

int JobOutcome::ShellCode() const {
  if (interrupted_by != 0) return 128 + interrupted_by;
  if (!fault.empty()) return kExitRuntimeFault;
  if (timed_out) return kExitTimedOut;
  return status ? status->ShellCode() : kExitRuntimeFault;
}

LaunchRecord RecordOf(const JobOutcome& outcome, const RecordRules& rules) {
  LaunchRecord record;
  record.run_id = rules.run_id;
  if (outcome.status) record.exit_code = outcome.status->ShellCode();
  record.timed_out = outcome.timed_out;
  record.truncated = outcome.truncated && rules.flags_truncation;
  record.limit = rules.blamed_limit.empty() ? LimitThatFired(outcome) : rules.blamed_limit;
  record.usage = outcome.usage;
  record.denials = outcome.denials;
  record.failure_class = FailureClassOf(outcome);
  record.image_digest = rules.image_digest;
  if (outcome.truncated) record.tail = outcome.tail;
  record.message = outcome.fault;
  if (outcome.interrupted_by != 0)
    record.message = "interrupted by " + ExitStatus{0, outcome.interrupted_by}.Describe();
  return record;
}

Status WriteRecord(const LaunchRecord& record, const RecordRules& rules) {
  if (rules.file.empty()) return {};
  return WriteFileAtomically(rules.file, LaunchRecordToJson(record));
}

}  // namespace cellcheck
