#include <fmt/core.h>

#include <set>

#include "cli/fleet.h"
#include "cli/interrupts.h"
#include "cli/nodes/every_node.h"
#include "cli/outputs.h"
#include "cli/subcommand_table.h"
#include "core/os/path.h"
#include "reports/gate/node_groups.h"
#include "reports/views/repository.h"

namespace cellcheck {
namespace {

Status ParseShard(const std::string& text, Selection& selection) {
  constexpr int64_t kMostShards = 10'000;
  const size_t slash = text.find('/');
  selection.shard = ParseInteger(text.substr(0, slash)).value_or(0);
  selection.shards = slash == std::string::npos ? 0 : ParseInteger(text.substr(slash + 1)).value_or(0);
  if (selection.shard >= 1 && selection.shard <= selection.shards && selection.shards <= kMostShards) return {};
  return Fail("--shard takes I/N with I from 1 to N, as in 2/4, not `" + text + "`");
}

// One side of the matrix. With no values it has one, the default.
Result<Strings> MatrixAxis(const char* flag, const Strings& values) {
  std::set<std::string> seen;
  for (const std::string& value : values) {
    if (value.empty()) return Fail(fmt::format("{}: the value is empty", flag));
    if (!seen.insert(value).second)
      return Fail(fmt::format("{} {} is given twice; --repeat runs it again", flag, value));
  }
  return values.empty() ? Strings{""} : values;
}

class RunSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "run",
        .summary = "Test a sandbox against a contract",
        .flags = {{"-c,--contract", "FILE", "The contract (default: a starter contract); several make a matrix",
                   &contracts_},
                  {"--backend", "NAME", "One of: " + Join(BackendNames(), ", ") + "; several make a matrix",
                   &backends_},
                  {"--show-launch", "",
                   "Prepare the backend, print a cell's command and configuration, and run no check", &show_launch_},
                  {"--repeat", "N", "Run N times and keep each check's worst verdict, for races", &fleet_.repeats},
                  {"--jobs", "N", "How many runs of a matrix go at once (default 1, and 10 for nodes)", &jobs_},
                  {"--shard", "I/N", "Run part I of N; `cellcheck merge` joins the JSON reports", &shard_}},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples =
            {"cellcheck run", "cellcheck run -c contract.yaml --backend bwrap --suite quick",
             "cellcheck run -c contract.yaml --junit out.xml -- ./my-sandbox {cmd}",
             "cellcheck run -c contract.yaml --attach --wrap -- docker run --rm --network none my-image",
             "cellcheck run -c contract.yaml --pod job.yaml --namespace jobs --every-node",
             "cellcheck run -c contract.yaml --remote --driver ./driver --witness w.example.com --witness-key key",
             "cellcheck run -c contract.yaml --baseline main.json --waivers waivers.yaml -- ./my-sandbox {cmd}",
             "cellcheck run -c contract.yaml --backend runc --backend gvisor --jobs 2 --report html=matrix.html"},
    };
    AddFlags(usage.flags, reports_.Flags(), gate_.Flags(), SelectionFlags(request_), SandboxFlags(request_),
             nodes_.Flags());
    return usage;
  }

  Result<int> Run() override {
    if (fleet_.repeats < 1) return Fail("--repeat takes a number from 1 up");
    constexpr int64_t kNodesAtOnce = 10;
    fleet_.jobs = !jobs_.empty() ? ParseInteger(jobs_).value_or(0) : nodes_.Given() ? kNodesAtOnce : 1;
    if (fleet_.jobs < 1) return Fail("--jobs takes a number from 1 up");
    if (!shard_.empty()) TRY(ParseShard(shard_, request_.selection));
    const std::vector<RunRequest> requests = TRY(Matrix());
    TRY(nodes_.Check(requests[0]));
    if (nodes_.Given() && requests.size() > 1) return Fail("--every-node takes one contract");
    if (show_launch_)
      return requests.size() == 1 ? ShowLaunch(requests[0]) : Fail("--show-launch takes one backend and one contract");
    Strings inputs = gate_.Files();
    Append(inputs, contracts_);
    Append(inputs, InputFiles(request_));
    TRY(gate_.Load());
    TRY(reports_.Prepare(inputs));
    const Fd interrupt = TRY(CatchInterrupts());
    fleet_.interrupt = interrupt.Get();
    std::vector<Report> runs =
        TRY(nodes_.Given() ? nodes_.Perform(requests[0], fleet_) : PerformRuns(requests, fleet_));
    for (Report& run : runs) run.provenance.folder = FolderInRepository();
    const Status gated = gate_.Apply(runs);
    if (nodes_.Given()) runs = GroupEqualNodes(std::move(runs));
    for (const std::string& glob : request_.selection.only) reports_.PassOn({"--only", glob});
    for (const std::string& glob : request_.selection.skip) reports_.PassOn({"--skip", glob});
    if (runs.size() == 1) reports_.PassOn(gate_.Words());
    const int status = TRY(reports_.Publish(runs));
    TRY(gated);
    return status;
  }

 private:
  Result<std::vector<RunRequest>> Matrix() const {
    Strings names;
    for (const std::string& given : backends_)
      Append(names, Split(given, ',').empty() ? Strings{""} : Split(given, ','));
    const Strings backends = TRY(MatrixAxis("--backend", names));
    const Strings contracts = TRY(MatrixAxis("--contract", contracts_));
    std::vector<RunRequest> requests;
    for (const std::string& contract : contracts) {
      for (const std::string& backend : backends) {
        RunRequest& request = requests.emplace_back(request_);
        request.contract_file = contract;
        request.backend.name = backend;
        request.runs_in_all = std::ssize(backends) * std::ssize(contracts) * fleet_.repeats;
        if (backends.size() * contracts.size() > 1 && !request.keep_folder.empty()) {
          request.keep_folder = JoinPath(request.keep_folder, fmt::format("run-{}", requests.size()));
        }
      }
    }
    return requests;
  }

  static Result<int> ShowLaunch(const RunRequest& request) {
    const ResolvedRun run = TRY(ResolveRun(request));
    const Result<std::string> text = DescribeLaunch(run.spec, *run.backend, SelfPath());
    if (!text) Warn(text.error().message);
    TRY(Print(Printable(text.value_or(""))));
    return text ? kExitOk : kExitInconclusive;
  }

  RunRequest request_;
  Strings contracts_;
  Strings backends_;
  std::string shard_;
  std::string jobs_;
  EveryNodeOptions nodes_;
  FleetSettings fleet_;
  GateOptions gate_;
  ReportOptions reports_;
  bool show_launch_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeRunSubcommand() { return std::make_unique<RunSubcommand>(); }

}  // namespace cellcheck
