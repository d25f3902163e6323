// `cellcheck exec`: one real job in a fresh reference cell.
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "adapters/builtin/job.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "sandbox/egress/gateway.h"

namespace cellcheck {
namespace {

constexpr int64_t kMostExecRetries = 10;

// What the job's own output and status would not tell.
void ExplainJobEnd(const LaunchRecord& record) {
  if (!record.message.empty()) Warn(record.message);
  // A job can lose a process or a write to a limit and still exit 0.
  if (!record.limit.empty() && record.limit != "cpu") Warn(fmt::format("the job reached its {} limit", record.limit));
  if (record.truncated == true) Warn("the job's output was truncated");
  const bool explains_failure = !record.failure_class.empty() && record.failure_class != "task_error";
  for (const std::string& denial : record.denials) {
    const bool loses_output = denial.starts_with("export ") && !denial.ends_with(": not in the allowlist");
    if (explains_failure || loses_output) Warn("denied: " + denial);
  }
  for (const std::string& conflict : record.conflicts) Warn("conflict: " + conflict);
  if (!record.withheld.empty()) Warn("the job's changes were not applied: " + record.withheld);
  if (!record.saved_to.empty()) Warn("the changes that the contract admits are saved in " + record.saved_to);
}

Status CheckGatewayFlags(const JobRequest& job, const Contract& contract) {
  for (const std::string& pair : job.published_ports) {
    const size_t colon = pair.find(':');
    for (const std::string& part : {pair.substr(0, colon), pair.substr(colon + 1)}) {
      const int64_t port = ParseInteger(part).value_or(0);
      if (port < 1 || port > UINT16_MAX) return Fail("--publish takes PORT or HOST_PORT:PORT, not `" + pair + "`");
    }
    if (!contract.network.allow_inbound) return Fail("--publish needs `network.inbound: allow` in the contract");
  }
  if (job.control_descriptor == -1) return {};
  if (job.control_descriptor < 3 || job.control_descriptor > INT_MAX ||
      fcntl(static_cast<int>(job.control_descriptor), F_GETFD) < 0) {
    return Fail("--control-fd takes the number of an open descriptor, 3 or more");
  }
  return GatewayRulesFor(contract).Needed() ? Status{}
                                            : Fail("--control-fd: the contract gives the job no network to update");
}

class ExecSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {.name = "exec",
            .summary = "Run a job in a fresh reference cell, under a contract",
            .flags = {{"-c,--contract", "FILE", "What the job may use", &contract_file_, true},
                      {"--input", "DIR", "The workspace to start from; the contract's paths are relative to it",
                       &job_.input},
                      {"--output", "DIR", "Where the files that may remain go, under the same relative paths",
                       &job_.output},
                      {"--result", "FILE", "Write the result record (JSON) here", &job_.result_file},
                      {"--retries", "N", "Try again after a runtime fault, at most N times", &job_.retries},
                      {"--publish", "[HOST_PORT:]PORT", "With network.inbound: allow, show the job's port on 127.0.0.1",
                       &job_.published_ports},
                      {"--control-fd", "N", "Take updates of the network rules from this open descriptor",
                       &job_.control_descriptor}},
            .trailing = &job_.command,
            .trailing_name = "COMMAND",
            .examples = {"cellcheck exec -c convert.yaml --input job/ --output out/ --result result.json -- "
                         "python3 input/convert.py",
                         "cellcheck exec -c agent.yaml --input . --output . -- make test"}};
  }

  Result<int> Run() override {
    if (job_.command.empty()) return Fail("exec needs a command after `--`");
    if (job_.retries < 0 || job_.retries > kMostExecRetries) {
      return Fail(fmt::format("--retries must be from 0 to {}", kMostExecRetries));
    }
    if (!job_.input.empty() && !IsFolder(job_.input)) return Fail("--input: " + job_.input + " is not a folder");
    const Contract contract = TRY(ReadContract(contract_file_));
    TRY(CheckGatewayFlags(job_, contract));
    if (!job_.output.empty()) TRY(While("--output", MakeFolders(job_.output)));
    if (!job_.result_file.empty()) TRY(While("--result", CheckWritable(job_.result_file)));
    if (!job_.input.empty() && job_.output.empty() && !contract.filesystem.writable_paths.empty()) {
      Warn("no --output was given, so what the job writes in its workspace is discarded");
    }
    const ContractPaths& inputs = contract.filesystem.readonly_inputs;
    if (job_.input.empty() && std::any_of(inputs.begin(), inputs.end(), std::mem_fn(&ContractPath::InWorkspace))) {
      Warn("no --input was given, so the job runs without the contract's inputs");
    }
    const FinishedJob finished = RunJob(contract, job_);
    ExplainJobEnd(finished.record);
    return finished.exit_status;
  }

 private:
  std::string contract_file_;
  JobRequest job_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeExecSubcommand() { return std::make_unique<ExecSubcommand>(); }

}  // namespace cellcheck
