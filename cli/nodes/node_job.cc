// `cellcheck node-job`: what each Job of `run --every-node` runs.
#include <algorithm>

#include "adapters/pod/manifest.h"
#include "cli/fleet.h"
#include "cli/interrupts.h"
#include "cli/nodes/node_view.h"
#include "cli/nodes/report_lines.h"
#include "cli/subcommand_table.h"
#include "reports/causes/causes.h"

namespace cellcheck {
namespace {

bool NeededTheHost(const CheckResult& check) { return check.reason == "host_not_visible"; }

// The network stays with the witness pods, since an attached run has no decoys for it.
void AddWhatTheNodeShows(const Report& attached, Report& remote) {
  for (CheckResult& check : remote.checks) {
    if (!NeededTheHost(check)) continue;
    const auto seen = std::ranges::find(attached.checks, check.id, &CheckResult::id);
    if (seen != attached.checks.end() && seen->reason != "needs_sealed_stage" && !seen->IsLeftOut()) check = *seen;
  }
  if (attached.inventory) remote.inventory = attached.inventory;
  AddCostsAndNotes(attached, remote);
  remote.provenance.mode = attached.provenance.mode;
  AdoptFixesAsHints(remote);
}

class NodeJobSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "node-job",
        .summary = "What each Job of `run --every-node` runs: test one node, and print the report for its log",
        .flags = {ContractFlag(request_),
                  {"--repeat", "N", "Run N times and keep each check's worst verdict", &fleet_.repeats},
                  {"--node-agent", "", "This is a privileged pod on that node, so witness its host too", &is_agent_}},
        .examples = {"cellcheck node-job -c contract.yaml --pod job.yaml --node worker-1"}};
    AddFlags(usage.flags, SelectionFlags(request_), SandboxFlags(request_));
    return usage;
  }

  Result<int> Run() override {
    if (request_.backend.pod.node.empty() || !request_.IsRemote() || fleet_.repeats < 1)
      return Fail("node-job needs --pod and --node, with no stage");
    const Fd interrupt = TRY(CatchInterrupts());
    fleet_.interrupt = interrupt.Get();
    Report run = TRY(PerformRuns({request_}, fleet_))[0];
    if (is_agent_ && std::ranges::any_of(run.checks, NeededTheHost)) AddWhatTheNodeShows(TRY(RunAttached(run)), run);
    TRY(Print(ReportAsLogLines(run)));
    return kExitOk;
  }

 private:
  Result<Report> RunAttached(const Report& remote) const {
    RunRequest request{.contract_text = remote.provenance.contract_json,
                       .backend = request_.backend,
                       .suite = request_.suite,
                       .selection = {.skip = request_.selection.skip},
                       .settings = {.attach = true, .serial = request_.settings.serial, .job = request_.settings.job},
                       .start_timeout = request_.start_timeout,
                       .budget = request_.budget};
    request.backend.pod.text = TRY(ManifestText(request.backend.pod.source));
    request.backend.pod.witness_namespace.clear();
    for (const CheckResult& check : remote.checks) {
      if (NeededTheHost(check)) request.selection.only.push_back(check.id);
      // Without --exhaust, nothing may use up the node.
      if (check.reason == "needs_exhaust" || check.id.starts_with("net.cluster."))
        request.selection.skip.push_back(check.id);
    }
    TRY(While("--node-agent", SeeNodeFiles()));
    return TRY(PerformRuns({request}, fleet_))[0];
  }

  RunRequest request_;
  FleetSettings fleet_;
  bool is_agent_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeNodeJobSubcommand() { return std::make_unique<NodeJobSubcommand>(); }

}  // namespace cellcheck
