// The JSON record that a launcher may write to `{result}`, and that `cellcheck exec` writes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

inline constexpr int kLaunchRecordVersion = 1;

// Every field is optional in a launcher's record.
struct LaunchRecord {
  std::string run_id;
  std::optional<int> exit_code;
  std::optional<bool> timed_out;
  std::optional<bool> truncated;
  // The limit that fired: "cpu", "memory", "processes", "disk", "wall_time" or "output".
  // The reader also takes the contract's key, as in "memory_mb" or "resources.memory_mb".
  std::string limit;
  // As in "wall_ms", "cpu_ms", "memory_peak_bytes".
  std::map<std::string, int64_t> usage;
  Strings denials;
  // The paths that both the job and the host changed, each with what the host did.
  Strings conflicts;
  // Why the job's changes were not applied, and the folder that holds them instead.
  std::string withheld;
  std::string saved_to;
  // "task_error", "policy_denial", "capacity_limit", "export_conflict" or "runtime_fault"; empty on success.
  std::string failure_class;
  std::string image_digest;
  // The end of the output, when it was truncated.
  std::string tail;
  // What went wrong, for a runtime fault.
  std::string message;
  int attempts = 1;
};

// The text is untrusted. Unknown keys are ignored; a known key of the wrong type is an error.
Result<LaunchRecord> ParseLaunchRecord(std::string_view json);
std::string LaunchRecordToJson(const LaunchRecord& record);

}  // namespace cellcheck
