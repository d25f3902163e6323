#include <algorithm>
#include <functional>

#include "cli/outputs.h"
#include "cli/subcommand_table.h"
#include "core/model/coverage.h"
#include "reports/gate/baseline.h"
#include "reports/gate/waivers.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

Result<std::vector<Report>> ReadWholeRuns(const std::string& file) {
  std::vector<Report> runs = TRY(ReadRuns(file));
  for (const Report& run : runs) {
    if (run.provenance.shards != 1)
      return Fail(file + " is one shard of a run; join them with `cellcheck merge` first");
  }
  return runs;
}

class DiffSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "diff",
        .summary = "Show what changed between two JSON reports; exit 1 if it is for the worse",
        .flags = {{"old", "REPORT", "The earlier JSON report", &old_, true},
                  {"new", "REPORT", "The later one", &new_, true},
                  StrictFlag(strict_)},
        .examples = {"cellcheck diff main.json branch.json"},
    };
  }

  Result<int> Run() override {
    const std::vector<Report> before = TRY(ReadWholeRuns(old_));
    std::vector<Report> after = TRY(ReadWholeRuns(new_));
    DropExpiredWaivers(TodayInUtc(), after);
    const std::vector<RunComparison> comparisons = TRY(CompareRuns(before, after));
    TRY(Print(ComparisonsToText(comparisons)));
    if (std::any_of(comparisons.begin(), comparisons.end(), std::mem_fn(&RunComparison::Regressed)))
      return kExitProblem;
    if (!strict_ || std::all_of(after.begin(), after.end(), IsFullyTested)) return kExitOk;
    TRY(Print("Inconclusive: a clause is not fully tested, which --strict forbids.\n"));
    return kExitInconclusive;
  }

 private:
  std::string old_;
  std::string new_;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDiffSubcommand() { return std::make_unique<DiffSubcommand>(); }

}  // namespace cellcheck
