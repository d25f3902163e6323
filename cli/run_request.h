// One run as the command line describes it. `run`, `certify` and others share these flags and this path to a Report.
#pragma once

#include <string>
#include <vector>

#include "adapters/registry.h"
#include "cli/subcommand.h"
#include "suites/engine/execute.h"

namespace cellcheck {

struct RunRequest {
  // Empty means the starter contract.
  std::string contract_file;
  // Stands in for the starter contract.
  std::string contract_text;
  BackendChoice backend;
  // A named suite or a file; empty means "default".
  std::string suite;
  bool allow_external_probes = false;
  Selection selection;
  RunSettings settings;
  // As typed; ResolveRun puts them in the settings.
  std::string start_timeout;
  Strings budget;
  std::string witness_key_file;
  std::string max_cells;
  // The runs of a matrix, with their repeats, among which --max-cells is divided.
  int64_t runs_in_all = 1;
  std::string keep_folder;

  // A cluster is someone else's unless it is in the stage, or this machine is its node.
  bool IsRemote() const {
    return settings.remote || (!backend.pod.source.empty() && settings.stage_setup.empty() && !settings.attach);
  }
};

// The files that the request names, which no report may replace.
Strings InputFiles(const RunRequest& request);

Flag ContractFlag(RunRequest& request);
// The flags that say how a sandbox is started and watched: all but the contract, the backend's name and the checks.
std::vector<Flag> SandboxFlags(RunRequest& request);
// --suite, --only, --skip and --allow-external-probes.
std::vector<Flag> SelectionFlags(RunRequest& request);

// The `cellcheck run` line that makes this request again, from the same folder.
std::string CommandToRun(RunRequest request);
Strings WordsToRun(RunRequest request);
// Gives each problem such a line for its check alone.
void AddCommandsToReproduce(RunRequest request, Report& report);

struct ResolvedRun {
  RunSpec spec;
  std::unique_ptr<Backend> backend;
  std::string suite_name;
  std::string suite_digest;
  Strings notes;
};

// Reads and checks every input, and starts nothing.
Result<ResolvedRun> ResolveRun(const RunRequest& request);

// Forks, so the caller must have one thread. `interrupt` is from CatchInterrupts, or -1. Progress goes to stderr.
Result<Report> PerformRun(const RunRequest& request, int interrupt, bool show_progress = true);

// The sandbox flags in use that bear on the verdicts, as words.
Strings DeploymentFlags(RunRequest request);

}  // namespace cellcheck
