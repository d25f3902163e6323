// All that a supervisor learns about one job, and the record that it makes of it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/model/launch_record.h"
#include "core/os/process.h"
#include "sandbox/supervisor/rules.h"

namespace cellcheck {

// As container runtimes and timeout(1) report them.
inline constexpr int kExitResultWithheld = 123;
inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitRuntimeFault = 125;

struct JobOutcome {
  // The contract cannot be enforced here, so no job was started.
  bool refused = false;
  bool took_input = false;
  // Absent if the job never started, or its end was not seen.
  std::optional<ExitStatus> status;
  bool timed_out = false;
  // The signal that told the supervisor to give up.
  int interrupted_by = 0;
  bool truncated = false;
  std::string tail;
  // The other limits that the job ran into, as the record names them.
  Strings limits;
  std::map<std::string, int64_t> usage;
  // Bounded; add to it with NoteDenial.
  Strings denials;
  // Whether the job was refused something while it ran, which may explain its failure.
  bool obstructed = false;
  // The first file that was refused although the job could expect to keep it.
  std::string refused_output;
  // Bounded; add to it with NoteConflict.
  Strings conflicts;
  // Why the job's changes were not applied, if they were not, and where they are instead.
  std::string withheld;
  std::string saved_to;
  // The sandbox's own failure, which is not the job's.
  std::string fault;

  void NoteDenial(const std::string& denial);
  void NoteConflict(const std::string& conflict);
  // For a supervisor that passes the job's status on.
  int ShellCode() const;
};

LaunchRecord RecordOf(const JobOutcome& outcome, const RecordRules& rules);
// Does nothing when the rules name no file.
Status WriteRecord(const LaunchRecord& record, const RecordRules& rules);

}  // namespace cellcheck
