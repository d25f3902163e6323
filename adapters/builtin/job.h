// A user's job from start to record: a small orchestrator around the reference cell.
#pragma once

#include <string>

#include "core/contract/contract.h"
#include "core/model/launch_record.h"

namespace cellcheck {

struct JobRequest {
  Strings command;
  // Empty means an empty workspace.
  std::string input;
  // A folder that exists. Empty means that the workspace's outputs are discarded.
  std::string output;
  std::string result_file;
  int64_t retries = 0;
  // See GatewayRules.
  Strings published_ports;
  int64_t control_descriptor = -1;
};

struct FinishedJob {
  LaunchRecord record;
  int exit_status = 0;
};

// On this process's stdio, with RunCell's demands on the process. A refusal is a runtime fault, and is not retried.
FinishedJob RunJob(const Contract& contract, const JobRequest& request);

}  // namespace cellcheck
