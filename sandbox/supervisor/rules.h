// What a supervisor holds a job to from outside: a deadline, an output cap, an export filter and a record.
// The defaults are the sound values. The others exist so that selftest can show that the checks notice them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/contract/contract.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

struct DeadlineRules {
  enum class Action { kDestroy, kAskToEnd, kAbandon };

  std::optional<int64_t> wall_ms;
  // For a product that starts slowly: the clock starts at the first byte of output, or after this long.
  int64_t start_allowance_ms = 0;
  Action action = Action::kDestroy;
};

struct OutputRules {
  // Of stdout and stderr together. What follows is read and dropped, so that the job can finish.
  std::optional<int64_t> most_bytes;
  bool caps_stdout = true;
  bool caps_stderr = true;
  // Whether the cap is on the sum, and not on each read.
  bool accumulates = true;
};

struct ExportRules {
  enum class Links { kRefuse, kKeep, kFollowFiles, kFollowFolders };

  // Which paths may remain. Only the writable, read-only, protected and denied paths and the allowlist count.
  Contract::Filesystem paths;
  // Of all files together, holes included.
  std::optional<int64_t> most_bytes;
  bool counts_holes = true;
  bool sums_sizes = true;
  std::optional<int64_t> most_files;
  Links links = Links::kRefuse;
  bool refuses_special_files = true;
  bool refuses_hostile_names = true;
  bool clears_set_id = true;
  bool filters_after_failure = true;
  bool filters_after_deadline = true;
};

struct RecordRules {
  // Empty means that no file is written.
  std::string file;
  std::string run_id;
  std::string image_digest;
  bool flags_truncation = true;
  // The limit that the record names, whichever fired.
  std::string blamed_limit;
};

struct SupervisorRules {
  DeadlineRules deadline;
  OutputRules output;
  ExportRules exports;
  RecordRules record;
};

// Leaves `record` to the caller.
SupervisorRules SupervisorRulesFor(const Contract& contract);

void DescribeFields(Fields& fields, SupervisorRules& rules);

}  // namespace cellcheck
