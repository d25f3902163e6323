#include "reports/gate/merge.h"

#include "cli/outputs.h"
#include "cli/subcommand_table.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

class MergeSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "merge",
        .summary = "Join the JSON reports of shards, or of several backends, and exit as one run would",
        .flags = {{"files", "REPORT", "The JSON report of every shard", &files_, true}},
        .examples = {"cellcheck merge shard-*.json --json all.json --junit all.xml",
                     "cellcheck merge shard-*.json --baseline main.json --waivers waivers.yaml",
                     "cellcheck merge runc.json gvisor.json --report html=matrix.html"},
    };
    AddFlags(usage.flags, reports_.Flags(), gate_.Flags());
    return usage;
  }

  Result<int> Run() override {
    std::vector<NamedRun> parts;
    for (const std::string& file : files_) {
      for (Report& run : TRY(ReadRuns(file))) parts.push_back({file, std::move(run)});
    }
    Strings inputs = gate_.Files();
    Append(inputs, files_);
    TRY(gate_.Load());
    TRY(reports_.Prepare(inputs));
    std::vector<Report> runs = TRY(MergeShards(std::move(parts)));
    TRY(gate_.Apply(runs));
    return reports_.Publish(runs);
  }

 private:
  Strings files_;
  GateOptions gate_;
  ReportOptions reports_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeMergeSubcommand() { return std::make_unique<MergeSubcommand>(); }

}  // namespace cellcheck
