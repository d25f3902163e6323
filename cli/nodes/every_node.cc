#include "cli/nodes/every_node.h"

#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "adapters/none.h"
#include "adapters/pod/manifest.h"
#include "adapters/pod/node_jobs.h"
#include "adapters/pod/own_pod.h"
#include "cli/nodes/report_lines.h"
#include "core/model/version.h"
#include "core/os/files.h"
#include "reports/views/summary.h"
#include "suites/engine/stage_work.h"
#include "suites/named/named_suites.h"

namespace cellcheck {
namespace {

// As ci/package names it. No node pulls that name from a stranger.
std::string PackagedImage() { return std::string("localhost/cellcheck:") + kVersion; }

// The request as a Job makes it, with its files at the Job's side.
Status PlanArguments(RunRequest request, const RunSettings& resolved, int64_t repeats, NodeJobPlan& plan) {
  if (!request.contract_file.empty()) {
    plan.files["contract.yaml"] = TRY(ReadFile(request.contract_file));
    request.contract_file = "contract.yaml";
  }
  if (!request.witness_key_file.empty()) plan.files[request.witness_key_file = "witness.key"] = resolved.witness_key;
  request.backend.pod.source = "manifest.json";
  request.backend.pod.context.clear();
  request.backend.pod.in_namespace.clear();
  request.settings.stage_setup.clear();
  request.settings.work_root.clear();
  request.max_cells.clear();
  plan.arguments = WordsToRun(request);
  plan.arguments.erase(plan.arguments.begin());
  plan.arguments[0] = "node-job";
  Append(plan.arguments, {"--repeat", std::to_string(repeats)});
  if (plan.is_agent) plan.arguments.emplace_back("--node-agent");
  return {};
}

struct FanOut {
  PodChoice pod;
  std::string selector;
  std::string harness_namespace;
  NodeJobPlan plan;
  size_t at_once;
  // For each repeat, on all nodes together.
  std::optional<int64_t> most_cells;

  // Sends "fleet", and then "node" for each of its nodes.
  Status Run(const Stage& stage, const SendEvent& send) {
    const Manifest manifest = TRY(LoadManifest(pod));
    const Kubectl api = TRY(Kubectl::Open(pod.context, NamespaceFor(pod, manifest)));
    const Kubectl home = harness_namespace.empty() ? api : api.In(harness_namespace);
    const Strings nodes = TRY(NodesToTest(api, selector, manifest.Template()["spec"]));
    send(Record("fleet")
             .Add("text", fmt::format("making {} in {}",
                                      Counted(nodes.size(), plan.is_agent ? "privileged Job" : "Job"), home.Describe()))
             .Add("context", api.Context())
             .Add("namespace", api.Namespace())
             .Add("workload", manifest.WorkloadName())
             .AddAll("node", nodes));
    plan.files["manifest.json"] = manifest.Text();
    Append(plan.arguments, {"--namespace", api.Namespace()});
    if (most_cells)
      Append(plan.arguments, {"--max-cells", std::to_string(*most_cells / std::max<int64_t>(1, std::ssize(nodes)))});
    const std::unique_ptr<NodeJobs> jobs =
        TRY(NodeJobs::Open(home, plan, stage.Sealed() ? nullptr : &stage.OwnJanitor()));
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < nodes.size() && !stage.Stopping(); i = next++) {
        const Result<std::string> log = jobs->Run(nodes[i], i, stage.StopFd());
        send(Record("node").Add("name", nodes[i]).Add(log ? "log" : "error", log ? *log : log.error().message));
      }
    };
    std::vector<std::jthread> workers(std::min(at_once, nodes.size()));
    for (std::jthread& worker : workers) worker = std::jthread(work);
    workers.clear();
    return stage.Sealed() ? Status{} : jobs->Close();
  }
};

// As if it had been made from here.
void AdoptNodeReport(RunRequest request, const PodFacts& where, Report& run) {
  Provenance& origin = run.provenance;
  if (!request.contract_file.empty()) origin.contract_file = request.contract_file;
  origin.flags = DeploymentFlags(request);
  if (!origin.pod) origin.pod = where;
  origin.pod->context = where.context;
  origin.pod->nodes = where.nodes;
  if (!where.nodes.empty()) request.backend.pod.node = where.nodes[0];
  AddCommandsToReproduce(request, run);
}

}  // namespace

std::vector<Flag> EveryNodeOptions::Flags() {
  return {
      {"--every-node", "SELECTOR", "With --pod: test each node, or each with these labels, from a Job of its own",
       &selector_},
      {"--node-agent", "", "With --every-node: privileged Jobs, which witness each node's own files and processes",
       &is_agent_},
      {"--harness-image", "IMAGE", "With --every-node: the Jobs' image (default " + PackagedImage() + ")", &image_},
      {"--harness-account", "NAME", "With --every-node: the Jobs' service account (default cellcheck)", &account_},
      {"--harness-namespace", "NAME", "With --every-node: the Jobs' namespace (default: the Pod's)", &in_namespace_}};
}

Status EveryNodeOptions::Check(const RunRequest& request) const {
  if (!Given()) {
    if (!is_agent_ && (image_ + account_ + in_namespace_).empty()) return {};
    return Fail("--node-agent, --harness-image, --harness-account and --harness-namespace need --every-node");
  }
  if (request.backend.pod.source.empty()) return Fail("--every-node needs --pod");
  if (!request.suite.empty() && !NamedSuites().contains(request.suite))
    return Fail("--every-node takes a suite's name and not a file; choose checks with --only and --skip");
  if (is_agent_ && !request.max_cells.empty())
    return Fail("--max-cells cannot go with --node-agent, whose attached runs have no cap");
  const RunSettings& settings = request.settings;
  for (const auto& [flag, given] : {std::pair{"--node", !request.backend.pod.node.empty()},
                                    {"--shard", request.selection.shards > 1},
                                    {"--attach", settings.attach},
                                    {"--keep", !request.keep_folder.empty()},
                                    {"--workspace-from", !settings.workspace_from.empty()},
                                    {"--decoy-dir", !settings.decoy_folders.empty()},
                                    {"--collect", !settings.collect.empty()},
                                    {"--cleanup", !settings.cleanup.empty()},
                                    {"--after-start", !settings.after_start.empty()}}) {
    if (given) return Fail(std::string(flag) + " cannot go with --every-node, whose runs are made in the cluster");
  }
  return {};
}

Result<std::vector<Report>> EveryNodeOptions::Perform(const RunRequest& request, const FleetSettings& fleet) const {
  // Bad input is found here, and not once on each node.
  RunRequest remote = request;
  remote.settings.stage_setup.clear();
  const ResolvedRun each = TRY(ResolveRun(remote));
  TRY(SelectChecks(CatalogueFor(each.spec, each.backend->Traits()), each.spec.selection));
  FanOut fan_out{request.backend.pod,
                 *selector_,
                 in_namespace_,
                 {.image = image_.empty() ? PackagedImage() : image_,
                  .service_account = account_.empty() ? "cellcheck" : account_,
                  .is_agent = is_agent_,
                  .start_timeout = each.spec.settings.start_timeout.value_or(kPodStartTimeout)},
                 static_cast<size_t>(fleet.jobs),
                 each.spec.settings.most_cells};
  if (!IsLiveWorkload(fan_out.pod.source)) fan_out.pod.text = TRY(ManifestText(fan_out.pod.source));
  TRY(PlanArguments(request, each.spec.settings, fleet.repeats, fan_out.plan));

  // The stage is only there for the cluster's sake, if that is in it.
  const RunRequest around{
      .contract_file = request.contract_file,
      .backend = request.backend,
      .settings = {.work_root = request.settings.work_root, .stage_setup = request.settings.stage_setup}};
  PodFacts where;
  std::map<std::string, Result<Report>> reports;
  const SendEvent take = [&](const Record& event) {
    if (event.type == "fleet") {
      Warn(event.Text("text"));
      where = {event.Text("context"), event.Text("namespace"), event.Text("workload"), event.Texts("node")};
    } else if (event.type == "node") {
      const std::string node = event.Text("name");
      const Result<Report>& run = reports[node] =
          event.Has("log") ? ReportInLog(event.Text("log")) : Fail(event.Text("error"));
      Warn(fmt::format("node {} of {} done: {}: {}", reports.size(), where.nodes.size(), node,
                       run ? Tally(*run).Text() : "not tested"));
    }
  };
  const StageWork work = [&](RunContext& run, const SendEvent& send) { return fan_out.Run(run.stage, send); };
  const Status ran =
      WorkInStage(TRY(ResolveRun(around)).spec, *MakeControlBackend(), SelfPath(), fleet.interrupt, work, take);

  std::vector<Report> runs;
  for (const std::string& node : where.nodes.empty() ? Strings{""} : Strings(where.nodes)) {
    const Result<Report> run =
        reports.try_emplace(node, Fail(ran ? "the run was interrupted" : ran.error().message)).first->second;
    if (run) {
      runs.push_back(*run);
    } else {
      const std::string why = (node.empty() ? "no node was" : node + " was not") + " tested: " + run.error().message;
      runs.push_back(TRY(ReportOfFault(each.spec, each.backend->Traits(), why)));
      runs.back().provenance.suite = each.suite_name;
    }
    if (!ran && run)
      runs.back().notes.push_back("the cluster removes the Jobs within a minute; cellcheck could not: " +
                                  ran.error().message);
    where.nodes = Split(node, ' ');
    AdoptNodeReport(request, where, runs.back());
  }
  return runs;
}

}  // namespace cellcheck
