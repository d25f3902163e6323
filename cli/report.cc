#include "cli/outputs.h"
#include "cli/subcommand_table.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

class ReportSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "report",
        .summary = "Show a stored JSON report in any format",
        .flags = {{"file", "REPORT", "A JSON report", &file_, true},
                  {"--format", "FORMAT", "Print this instead of the terminal view: " + Join(ReportFormatNames(), ", "),
                   &format_}},
        .examples = {"cellcheck report out.json",
                     "cellcheck report out.json --format markdown >>\"$GITHUB_STEP_SUMMARY\"",
                     "cellcheck report out.json --report html=out.html --report sarif=out.sarif"},
    };
    AddFlags(usage.flags, reports_.Flags());
    return usage;
  }

  // It exits 0 whatever the verdicts, as they have already decided the run that made them.
  Result<int> Run() override {
    const std::vector<Report> runs = TRY(ReadRuns(file_));
    TRY(reports_.Prepare({file_}));
    TRY(reports_.Publish(runs, format_));
    return kExitOk;
  }

 private:
  std::string file_;
  std::string format_;
  ReportOptions reports_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeReportSubcommand() { return std::make_unique<ReportSubcommand>(); }

}  // namespace cellcheck
