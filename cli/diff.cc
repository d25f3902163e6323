#include <algorithm>
#include <functional>

#include "cli/subcommand_table.h"
#include "gate/diff_view.h"
#include "gate/waivers.h"
#include "reports/json.h"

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
                  {"new", "REPORT", "The later one", &new_, true}},
        .examples = {"cellcheck diff main.json branch.json"},
    };
  }

  Result<int> Run() override {
    const std::vector<Report> before = TRY(ReadWholeRuns(old_));
    std::vector<Report> after = TRY(ReadWholeRuns(new_));
    DropExpiredWaivers(TodayInUtc(), after);
    const std::vector<RunComparison> comparisons = TRY(CompareRuns(before, after));
    TRY(Print(ComparisonsToText(comparisons)));
    return std::any_of(comparisons.begin(), comparisons.end(), std::mem_fn(&RunComparison::Regressed)) ? kExitProblem
                                                                                                       : kExitOk;
  }

 private:
  std::string old_;
  std::string new_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDiffSubcommand() { return std::make_unique<DiffSubcommand>(); }

}  // namespace cellcheck
