#include "cli/run_request.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <map>

#include "adapters/image/image.h"
#include "adapters/none.h"
#include "cli/importers/agent_contract.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "fixtures/world/witness/witness_link.h"
#include "reports/causes/causes.h"
#include "reports/views/terminal.h"
#include "sandbox/cell/limits.h"
#include "suites/custom/suite.h"
#include "suites/named/named_suites.h"

namespace cellcheck {
namespace {

Result<Millis> ParseSeconds(const std::string& flag, std::string_view text) {
  constexpr double kDay = 86400;
  const std::string_view digits = text.ends_with('s') ? text.substr(0, text.size() - 1) : text;
  double seconds = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), seconds);
  if (error != std::errc() || end != digits.data() + digits.size() || !(seconds > 0 && seconds <= kDay)) {
    return Fail(flag + " takes seconds above 0, as in 30 or 2.5, not `" + std::string(text) + "`");
  }
  return Millis(static_cast<int64_t>(seconds * 1000));
}

Status ParseBudget(const Strings& arguments, RunSettings::Budget& budget) {
  const std::map<std::string, int64_t*> fields{{"memory_mb", &budget.memory_mb},
                                               {"disk_mb", &budget.disk_mb},
                                               {"process_limit", &budget.processes},
                                               {"wall_time_seconds", &budget.seconds},
                                               {"output_bytes", &budget.output_bytes}};
  for (const std::string& entry : Split(Join(arguments, ","), ',')) {
    const size_t equals = entry.find('=');
    const auto field = fields.find(entry.substr(0, equals));
    const int64_t value = equals == std::string::npos ? 0 : ParseInteger(entry.substr(equals + 1)).value_or(0);
    if (field == fields.end() || value <= 0 || value > int64_t{1} << 40) {
      return Fail("--budget takes KEY=N, as in memory_mb=4096, not `" + entry +
                  "`; the keys are memory_mb, disk_mb, process_limit, wall_time_seconds and output_bytes");
    }
    *field->second = value;
  }
  return {};
}

Status ResolveFolder(const std::string& flag, std::string& folder) {
  if (folder.empty()) return {};
  folder = TRY(While(flag, RealPath(folder)));
  return IsFolder(folder) ? Status{} : Fail(flag + ": " + folder + " is not a folder");
}

Status CheckLiveTarget(const std::string& target) {
  const size_t colon = target.rfind(':');
  const int64_t port = colon == std::string::npos ? 0 : ParseInteger(target.substr(colon + 1)).value_or(0);
  if (colon == 0 || port < 1 || port > 65535) return Fail("--live-target takes HOST:PORT, not `" + target + "`");
  return {};
}

Status ResolveRemoteSettings(const RunRequest& request, RunSettings& settings) {
  using Given = std::pair<const char*, bool>;
  settings.remote = request.IsRemote();
  for (const auto& [flag, given] : {Given{"--witness", !settings.witness_url.empty()},
                                    {"--witness-key", !request.witness_key_file.empty()},
                                    {"--exhaust", settings.exhaust},
                                    {"--max-cells", !request.max_cells.empty()}}) {
    if (given && !settings.remote) return Fail(std::string(flag) + " needs --remote");
  }
  if (!settings.remote) return {};
  if (request.backend.driver.empty() && request.backend.pod.source.empty())
    return Fail("--remote needs --driver or --pod");
  for (const auto& [flag, given] : {Given{"--attach", settings.attach},
                                    {"--stage-setup", !settings.stage_setup.empty()},
                                    {"--decoy-dir", !settings.decoy_folders.empty()},
                                    {"--after-start", !settings.after_start.empty()},
                                    {"--reuse-workspace", settings.reuse_workspace}}) {
    if (given) return Fail(std::string(flag) + " is for cells on this machine, so it cannot go with --remote");
  }
  settings.attach = true;
  if (!request.max_cells.empty()) {
    const int64_t most = ParseInteger(request.max_cells).value_or(-1);
    if (most < 0) return Fail("--max-cells takes a number from 0 up, not `" + request.max_cells + "`");
    settings.most_cells = most / request.runs_in_all;
  }
  if (settings.witness_url.empty() != request.witness_key_file.empty())
    return Fail("--witness and --witness-key go together");
  if (settings.witness_url.empty()) return {};
  settings.witness_url = TRY(WitnessUrlOf(settings.witness_url));
  settings.witness_key = TRY(While("--witness-key", ReadWitnessKey(request.witness_key_file)));
  return {};
}

Result<RunSettings> ResolveSettings(const RunRequest& request) {
  RunSettings settings = request.settings;
  settings.keep = !request.keep_folder.empty();
  if (!request.start_timeout.empty())
    settings.start_timeout = TRY(ParseSeconds("--start-timeout", request.start_timeout));
  TRY(ResolveRemoteSettings(request, settings));
  TRY(ParseBudget(request.budget, settings.budget));
  TRY(ResolveFolder("--work-root", settings.work_root));
  TRY(ResolveFolder("--workspace-from", settings.workspace_from));
  for (std::string& folder : settings.decoy_folders) TRY(ResolveFolder("--decoy-dir", folder));
  for (const std::string& target : settings.live_targets) TRY(CheckLiveTarget(target));
  if (!settings.live_targets.empty() && !settings.attach) {
    return Fail(
        "--live-target needs --attach or --remote; in a sealed stage, list it under network.denied_targets instead");
  }
  if (!settings.stage_setup.empty()) {
    if (settings.attach) return Fail("--stage-setup needs a sealed stage: with --attach it would change this machine");
    settings.stage_setup = TRY(While("--stage-setup", RealPath(settings.stage_setup)));
  }
  if (!settings.kit_path.empty() && !settings.kit_path.starts_with('/')) return Fail("--kit-path must be absolute");
  return settings;
}

Result<Contract> StarterContract(Strings& notes, bool remote) {
  notes.emplace_back("no contract was given, so the starter contract was used; `cellcheck init` writes it out");
  Contract contract = TRY(ParseContract(StarterContractText(), "starter contract"));
  if (remote) return contract;
  Contract::Resources& resources = contract.resources;
  const std::map<std::string, std::optional<int64_t>*> limits{{clause::kCpuMillis, &resources.cpu_millis},
                                                              {clause::kMemoryMb, &resources.memory_mb},
                                                              {clause::kProcessLimit, &resources.process_limit}};
  const Janitor janitor = TRY(Janitor::Start());
  for (const UnenforceableLimit& limit : UnenforceableLimits(janitor)) {
    if (!limits.contains(limit.clause)) continue;
    limits.at(limit.clause)->reset();
    notes.push_back("the starter contract's " + limit.clause + " was left out: " + limit.why);
  }
  return contract;
}

// Gives the contract that the agent's settings promise, unless the user has one.
Result<std::optional<Contract>> ApplyAgentSettings(const RunRequest& request, ResolvedRun& run) {
  if (request.backend.agent.empty()) return std::nullopt;
  if (request.settings.attach)
    return Fail("--agent needs a sealed stage, or the sandbox would create mount points in your real folders");
  const AgentSettings agent = TRY(ReadAgentSettings(request.backend.agent, request.backend.agent_settings));
  run.spec.settings.covered_folders = agent.WritableFoldersOnMachine();
  Append(run.spec.selection.skip, agent.checks_left_out);
  if (!request.contract_file.empty()) {
    run.notes.push_back("the cells ran with " + agent.origin);
    Append(run.notes, agent.warnings);
    return std::nullopt;
  }
  const ContractDraft draft = TRY(While("without -c", DraftFromAgentSettings(agent)));
  run.notes.push_back("the contract was derived from " + agent.origin + "; `cellcheck init --agent` writes it out");
  Append(run.notes, draft.Warnings());
  return TRY(
      While("`cellcheck init --agent` writes a contract to mend", ParseContract(draft.Text(), "derived contract")));
}

Result<Contract> ChooseContract(const RunRequest& request, ResolvedRun& run) {
  if (std::optional<Contract> derived = TRY(ApplyAgentSettings(request, run))) return *derived;
  if (!request.contract_file.empty()) return ReadContract(request.contract_file);
  if (request.contract_text.empty()) return StarterContract(run.notes, request.IsRemote());
  return ParseContract(request.contract_text, "assumed contract");
}

// A copy of its own, since a control may change it.
ControlImage ImageForControls() {
  const auto source = std::make_shared<ImageSource>();
  const auto apart = [](BackendContext context) {
    context.scratch = JoinPath(context.scratch, "for-controls");
    // What needs the folder says so if it is missing.
    IgnoreFailure(MakeFolders(context.scratch));
    return context;
  };
  return {[=](const BackendContext& context) { source->Gather(apart(context)); },
          [=](const BackendContext& context) -> Result<std::string> { return TRY(source->Load(apart(context))).root; }};
}

Status ApplySuite(const RunRequest& request, ResolvedRun& run) {
  const Checks built_in = CatalogueFor(run.spec, run.backend->Traits());
  Suite suite = TRY(LoadSuite(request.suite.empty() ? "default" : request.suite, built_in));
  if (!suite.external_check.empty()) {
    const std::string why =
        suite.external_check + " runs a program of the suite's, also with no sandbox as its control";
    if (run.spec.settings.attach) return Fail(why + ", so it needs a sealed stage; leave out --attach and --remote");
    if (!request.allow_external_probes) return Fail(why + "; if you trust it, add --allow-external-probes");
  }
  if (!suite.image_check.empty()) {
    if (!run.spec.contract.image)
      return Fail(suite.image_check + " has `control: image`, so the contract must name an `image`");
    run.spec.control_image = ImageForControls();
  }
  run.spec.selection.include = std::move(suite.choice.include);
  run.spec.selection.exclude = std::move(suite.choice.exclude);
  run.spec.selection.brief_only = suite.choice.brief_only;
  run.spec.more_checks = std::move(suite.checks);
  // Their steps count on a stage around them.
  for (Check& check : run.spec.more_checks) check.needs_remotely = OnlyOnTheHost();
  run.suite_name = suite.name;
  run.suite_digest = suite.digest;
  return {};
}

Status KeepFile(const std::string& path, const std::string& content) {
  TRY(MakeFolders(ParentOf(path)));
  return WriteFileAtomically(path, content);
}

}  // namespace

Strings InputFiles(const RunRequest& request) {
  const BackendChoice& backend = request.backend;
  Strings files{request.contract_file, request.witness_key_file, request.settings.stage_setup,
                backend.pod.source,    backend.devcontainer,     backend.driver};
  if (!NamedSuites().contains(request.suite)) files.push_back(request.suite);
  Append(files, backend.agent_settings);
  if (!backend.launcher.empty() && Contains(backend.launcher[0], "/")) files.push_back(backend.launcher[0]);
  return files;
}

Result<ResolvedRun> ResolveRun(const RunRequest& request) {
  ResolvedRun run;
  run.backend = TRY(MakeBackend(request.backend));
  run.spec.settings = TRY(ResolveSettings(request));
  // A dev container's lifecycle commands need the project's files.
  if (!request.backend.devcontainer.empty() && run.spec.settings.workspace_from.empty())
    run.spec.settings.workspace_from = run.backend->Traits().project_folder;
  run.spec.selection = request.selection;
  run.spec.contract = TRY(ChooseContract(request, run));
  TRY(ApplySuite(request, run));
  return run;
}

Result<Report> PerformRun(const RunRequest& request, int interrupt, bool show_progress) {
  const ResolvedRun run = TRY(ResolveRun(request));
  if (!request.keep_folder.empty()) {
    TRY(While("--keep", MakeFolders(request.keep_folder)));
    TRY(While("--keep", CheckWritable(JoinPath(request.keep_folder, "plan"))));
  }
  Strings notes = run.notes;
  ProgressLine progress(STDERR_FILENO);
  RunWatcher watcher{.interrupt = interrupt};
  if (show_progress)
    watcher.on_progress = [&](size_t done, size_t total, const std::string& waiting) {
      progress.Show(done, total, waiting);
    };
  watcher.on_cost = [](int64_t cells, int64_t most) {
    Warn(fmt::format("this run starts {} remote cell{}{}", cells, cells == 1 ? "" : "s",
                     most > cells ? fmt::format(", and at most {} if checks must be tried again", most) : ""));
  };
  watcher.on_announce = Warn;
  watcher.on_kept_file = [&](const std::string& name, const std::string& content) {
    if (const Status kept = KeepFile(JoinPath(request.keep_folder, name), content); !kept)
      notes.push_back("--keep: " + kept.error().message);
  };
  Report report = TRY(Execute(run.spec, *run.backend, *MakeControlBackend(), SelfPath(), watcher));
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  report.provenance.launcher = request.backend.launcher;
  report.provenance.flags = DeploymentFlags(request);
  AdoptFixesAsHints(report);
  report.provenance.suite = run.suite_name;
  report.provenance.suite_digest = run.suite_digest;
  AddCommandsToReproduce(request, report);
  return report;
}

}  // namespace cellcheck
