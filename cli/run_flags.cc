#include "cli/run_request.h"
#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

Strings WordsOfFlags(const std::vector<Flag>& flags) {
  Strings words;
  for (const Flag& flag : flags) {
    if (auto* const* on = std::get_if<bool*>(&flag.target); on != nullptr && **on) words.push_back(flag.names);
    if (auto* const* text = std::get_if<std::string*>(&flag.target); text != nullptr && !(*text)->empty()) {
      Append(words, {flag.names, **text});
    }
    if (auto* const* list = std::get_if<Strings*>(&flag.target)) {
      for (const std::string& value : **list) Append(words, {flag.names, value});
    }
  }
  return words;
}

}  // namespace

Flag ContractFlag(RunRequest& request) {
  return {"-c,--contract", "FILE", "The contract (default: a starter contract)", &request.contract_file};
}

std::vector<Flag> SandboxFlags(RunRequest& request) {
  BackendChoice& backend = request.backend;
  RunSettings& settings = request.settings;
  return {
      {"--wrap", "", "The launcher is an unedited `docker run`, `podman run` or `docker compose run` line",
       &backend.wrap},
      {"--like", "CONTAINER", "Start cells with this container's configuration, and leave it alone", &backend.like},
      {"--entrypoint", "keep|replace", "With --wrap or --like (default: keep one that hands over to its arguments)",
       &backend.entrypoint},
      {"--devcontainer", "PATH", "Test this dev container: its devcontainer.json, or its project's folder",
       &backend.devcontainer},
      {"--agent", "claude|srt|codex", "Test this coding agent's sandbox, with your own settings", &backend.agent},
      {"--settings", "FILE", "With --agent: use these settings instead of those that it would find",
       &backend.agent_settings},
      {"--pod", "FILE|-|KIND/NAME", "Test a Kubernetes workload on the cluster of your kubeconfig",
       &backend.pod.source},
      {"--context", "NAME", "With --pod: the kubeconfig's context", &backend.pod.context},
      {"--namespace", "NAME", "With --pod: where the test pods go", &backend.pod.in_namespace},
      {"--container", "NAME", "With --pod: the container that runs the job", &backend.pod.container},
      {"--node", "NAME", "With --pod: the node to test", &backend.pod.node},
      {"--witness-namespace", "NAME", "With --pod: another namespace, for one witness pod",
       &backend.pod.witness_namespace},
      {"--driver", "EXE", "Test a sandbox behind an API, through this driver", &backend.driver},
      {"--remote", "", "With --driver: the cells are on someone else's machines", &settings.remote},
      {"--witness", "URL", "In a remote run: the `cellcheck witness` that judges the network", &settings.witness_url},
      {"--witness-key", "FILE", "The key of that witness", &request.witness_key_file},
      {"--exhaust", "", "In a remote run: also run into the limits on CPU, memory, processes and disk",
       &settings.exhaust},
      {"--max-cells", "N", "In a remote run: refuse to start more cells than this in all", &request.max_cells},
      {"--kvm", "", "Let the qemu backend use KVM", &backend.kvm},
      {"--launcher-cwd", "DIR", "Start the launcher here instead of in the workspace", &backend.launcher_folder},
      {"--kit-path", "PATH", "Where the launcher shows the kit, if not at its host path", &settings.kit_path},
      {"--start-timeout", "SECONDS",
       "How long a cell may take to start, and to end (default 30; 120 for qemu and --pod)", &request.start_timeout},
      {"--serial", "", "Run one cell at a time", &settings.serial},
      {"--no-sharing", "", "Give every check a cell of its own", &settings.no_sharing},
      {"--attach", "", "No sealed stage: test this machine's own daemon as it is", &settings.attach},
      {"--work-root", "DIR", "Make workspaces and decoy folders here", &settings.work_root},
      {"--live-target", "HOST:PORT", "With --attach or --remote: allow one connect, with no data, that must be denied",
       &settings.live_targets},
      {"--stage-setup", "SCRIPT", "Run this first in the stage, for firewall rules, a proxy or a daemon",
       &settings.stage_setup},
      {"--workspace-from", "DIR", "Make each workspace a throwaway view of this project", &settings.workspace_from},
      {"--decoy-dir", "DIR", "Also plant markers, which must stay out of reach, in this folder",
       &settings.decoy_folders},
      {"--reuse-workspace", "", "Give consecutive cells one workspace, as the deployment does",
       &settings.reuse_workspace},
      {"--job", "CMD", "Also run this real job, which must succeed and leave its outputs", &settings.job},
      {"--collect", "CMD", "Run this after each cell, before its exports are judged", &settings.collect},
      {"--cleanup", "CMD", "Run this after each cell has been judged", &settings.cleanup},
      {"--after-start", "CMD", "Run this to change the network rules of a running cell", &settings.after_start},
      {"--budget", "KEY=N",
       "The most that limit checks may use: memory_mb, disk_mb, process_limit, wall_time_seconds, output_bytes",
       &request.budget},
      {"--keep", "DIR", "Keep each cell's plan, raw output and witness log here", &request.keep_folder},
  };
}

std::vector<Flag> SelectionFlags(RunRequest& request) {
  return {
      {"--suite", "NAME|FILE", "quick, default, certify, or a suite file", &request.suite},
      {"--only", "GLOB", "Run only these checks; a bare id selects its variants too", &request.selection.only},
      {"--skip", "GLOB", "Leave these checks out", &request.selection.skip},
      {"--allow-external-probes", "", "Let a suite file run its own programs, also with no sandbox",
       &request.allow_external_probes},
  };
}

Strings DeploymentFlags(RunRequest request) {
  // These may differ between machines, and change no verdict.
  const Strings local{"--context", "--node",          "--keep",    "--max-cells",   "--no-sharing",
                      "--serial",  "--start-timeout", "--witness", "--witness-key", "--work-root"};
  std::vector<Flag> flags = SandboxFlags(request);
  std::erase_if(flags, [&](const Flag& flag) { return Has(local, flag.names); });
  return WordsOfFlags(flags);
}

std::string CommandToRun(RunRequest request) { return ShellLine(WordsToRun(std::move(request))); }

void AddCommandsToReproduce(RunRequest request, Report& report) {
  request.selection.skip.clear();
  for (CheckResult& check : report.checks) {
    if (!check.IsProblem()) continue;
    request.selection.only = {check.id};
    check.reproduce = CommandToRun(request);
  }
}

Strings WordsToRun(RunRequest request) {
  Strings words{"cellcheck", "run"};
  std::vector<Flag> flags{{"-c", "", "", &request.contract_file}, {"--backend", "", "", &request.backend.name}};
  AddFlags(flags, SelectionFlags(request), SandboxFlags(request));
  Append(words, WordsOfFlags(flags));
  if (!request.backend.launcher.empty()) words.emplace_back("--");
  Append(words, request.backend.launcher);
  return words;
}

}  // namespace cellcheck
