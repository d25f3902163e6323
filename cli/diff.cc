#include <algorithm>
#include <functional>

#include "cli/subcommand_table.h"
#include "gate/diff_view.h"
#include "reports/json.h"

namespace cellcheck {
namespace {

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
    const std::vector<Report> before = TRY(ReadRuns(old_));
    const std::vector<Report> after = TRY(ReadRuns(new_));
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
