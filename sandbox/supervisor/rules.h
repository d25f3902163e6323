// What a supervisor holds a job to from outside: a deadline, an output cap, an export filter and a record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/contract/contract.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

struct DeadlineRules {
  std::optional<int64_t> wall_ms;
  // For a product that starts slowly: the clock starts at the first byte of output, or after this long.
  int64_t start_allowance_ms = 0;
};

struct OutputRules {
  // Of stdout and stderr together. What follows is read and dropped, so that the job can finish.
  std::optional<int64_t> most_bytes;
};

struct ExportRules {
  // Which paths may remain. Only the writable, read-only, protected and denied paths and the allowlist count.
  Contract::Filesystem paths;
  // Of all files together, holes included.
  std::optional<int64_t> most_bytes;
  std::optional<int64_t> most_files;
};

struct RecordRules {
  // Empty means that no file is written.
  std::string file;
  std::string run_id;
  std::string image_digest;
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
