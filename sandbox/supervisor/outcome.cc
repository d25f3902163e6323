#include "sandbox/supervisor/outcome.h"

#include "core/os/files.h"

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
  if (outcome.status && outcome.status->Succeeded()) {
    if (!outcome.conflicts.empty()) return "export_conflict";
    if (!outcome.refused_output.empty()) return "policy_denial";
    return outcome.withheld.empty() ? "" : "capacity_limit";
  }
  // Throttling slows a job and never fails it.
  const std::string limit = LimitThatFired(outcome);
  if (!limit.empty() && limit != "cpu") return "capacity_limit";
  return outcome.obstructed ? "policy_denial" : "task_error";
}

// A job chooses its file names, and must not be able to add a line to a message or push the reason out of it.
std::string AsOneShortLine(const std::string& text) {
  constexpr size_t kHalf = 150;
  const std::string cut =
      text.size() > 2 * kHalf ? text.substr(0, kHalf) + "..." + text.substr(text.size() - kHalf) : text;
  return ReplaceAll(Printable(cut), "\n", "\\x0a");
}

void NoteInBoundedList(Strings& notes, const std::string& note) {
  constexpr size_t kMostNotes = 64;
  if (notes.size() > kMostNotes) return;
  const std::string text = AsOneShortLine(note);
  if (!Has(notes, text)) notes.push_back(notes.size() < kMostNotes ? text : "and more");
}

}  // namespace

void JobOutcome::NoteDenial(const std::string& denial) { NoteInBoundedList(denials, denial); }
void JobOutcome::NoteConflict(const std::string& conflict) { NoteInBoundedList(conflicts, conflict); }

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
  record.truncated = outcome.truncated;
  record.limit = LimitThatFired(outcome);
  record.usage = outcome.usage;
  record.denials = outcome.denials;
  record.conflicts = outcome.conflicts;
  record.withheld = AsOneShortLine(outcome.withheld);
  record.saved_to = outcome.saved_to;
  record.failure_class = FailureClassOf(outcome);
  record.image_digest = rules.image_digest;
  if (outcome.truncated) record.tail = outcome.tail;
  record.message = outcome.fault;
  if (outcome.interrupted_by != 0) {
    record.message = "interrupted by " + ExitStatus{0, outcome.interrupted_by}.Describe();
    if (!outcome.fault.empty()) record.message += "; " + outcome.fault;
  }
  return record;
}

Status WriteRecord(const LaunchRecord& record, const RecordRules& rules) {
  if (rules.file.empty()) return {};
  return WriteFileAtomically(rules.file, LaunchRecordToJson(record));
}

}  // namespace cellcheck
