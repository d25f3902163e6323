#include <unistd.h>

#include "cli/interrupts.h"
#include "cli/run_request.h"
#include "cli/subcommand_table.h"
#include "reports/formats.h"
#include "reports/terminal.h"

namespace cellcheck {
namespace {

class RunSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "run",
        .summary = "Test a sandbox against a contract",
        .flags = {{"-c,--contract", "FILE", "The contract (default: a starter contract)", &request_.contract_file},
                  {"--backend", "NAME", "One of: " + Join(BackendNames(), ", "), &request_.backend.name},
                  {"--junit", "FILE", "Write a JUnit report", &junit_},
                  {"--json", "FILE", "Write the JSON report", &json_},
                  {"--report", "FORMAT=FILE", "Write a report: json, junit, markdown, sarif or html", &reports_},
                  {"--show-launch", "", "Print the command and configuration of a cell, and run nothing",
                   &show_launch_}},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples = {"cellcheck run", "cellcheck run -c contract.yaml --backend bwrap --suite quick",
                     "cellcheck run -c contract.yaml --junit out.xml -- ./my-sandbox {cmd}",
                     "cellcheck run -c contract.yaml --attach --wrap -- docker run --rm --network none my-image"},
    };
    for (const auto& more : {SelectionFlags(request_), SandboxFlags(request_)}) {
      usage.flags.insert(usage.flags.end(), more.begin(), more.end());
    }
    return usage;
  }

  Result<int> Run() override {
    if (show_launch_) return ShowLaunch();
    const std::vector<ReportFile> files = TRY(ReportFiles());
    TRY(CheckReportFiles(files));
    const Fd interrupt = TRY(CatchInterrupts());
    const Report report = TRY(PerformRun(request_, interrupt.Get()));
    // Neither failure may cost the other output.
    const Status written = WriteReportFiles(files, {&report, 1});
    const Status printed = Print(ReportToTerminal(report, WantsColour(STDOUT_FILENO)));
    TRY(written);
    TRY(printed);
    return ExitStatusOf(report);
  }

 private:
  Result<std::vector<ReportFile>> ReportFiles() const {
    std::vector<ReportFile> files;
    if (!junit_.empty()) files.push_back({"junit", junit_});
    if (!json_.empty()) files.push_back({"json", json_});
    for (const std::string& argument : reports_) files.push_back(TRY(ParseReportFile(argument)));
    return files;
  }

  Result<int> ShowLaunch() const {
    const ResolvedRun run = TRY(ResolveRun(request_));
    const Result<std::string> text = DescribeLaunch(run.spec, *run.backend, SelfPath());
    if (!text) Warn(text.error().message);
    TRY(Print(Printable(text.value_or(""))));
    return text ? kExitOk : kExitInconclusive;
  }

  RunRequest request_;
  std::string junit_;
  std::string json_;
  Strings reports_;
  bool show_launch_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeRunSubcommand() { return std::make_unique<RunSubcommand>(); }

}  // namespace cellcheck
