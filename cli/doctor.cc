#include <fmt/core.h>

#include "cli/doctor/diagnosis.h"
#include "cli/interrupts.h"
#include "cli/subcommand_table.h"

namespace cellcheck {
namespace {

Status PrintDiagnosis(const Diagnosis& diagnosis) {
  const std::string indent = "\n" + std::string(21, ' ');
  std::string text = diagnosis.detail;
  if (!diagnosis.fix.empty()) text += (diagnosis.works ? "\nnote: " : "\nfix: ") + diagnosis.fix;
  return Print(fmt::format("  {:<4}{:<15}{}\n", diagnosis.works ? "ok" : "no", diagnosis.subject,
                           ReplaceAll(Printable(text), "\n", indent)));
}

class DoctorSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "doctor",
        .summary = "Show what this machine and each backend can do, or where a launcher goes wrong",
        .flags = {{"-c,--contract", "FILE", "The contract that the launcher is written for", &request_.contract_file},
                  {"--backend", "NAME", "Try only this backend, step by step", &request_.backend.name}},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples = {"cellcheck doctor", "cellcheck doctor -c contract.yaml -- ./my-sandbox {cmd}",
                     "cellcheck doctor --remote --driver ./driver"},
    };
    AddFlags(usage.flags, SandboxFlags(request_));
    return usage;
  }

  Result<int> Run() override {
    const BackendChoice& choice = request_.backend;
    TRY(ResolveRun(request_));
    const Fd interrupt = TRY(CatchInterrupts());
    const MachineFacts facts = MachineFacts::Read();
    Diagnosis stage;
    // A remote run needs nothing of this machine.
    if (!request_.IsRemote()) {
      stage = DiagnoseStage(facts, SelfPath());
      TRY(Print("This machine\n"));
      TRY(PrintDiagnosis(stage));
      for (const Diagnosis& diagnosis : DiagnoseMachine(facts)) TRY(PrintDiagnosis(diagnosis));
    }
    if (!choice.driver.empty() && !TRY(TryVerbs(interrupt.Get()))) return kExitInconclusive;
    if (NamesSandbox(choice)) return TrySandbox(interrupt.Get());

    TRY(Print("\nBackends\n"));
    for (const BackendSummary& backend : BackendSummaries()) {
      if (WaitReadable(interrupt.Get(), Clock::now())) return kExitInconclusive;
      TRY(PrintDiagnosis(DiagnoseBackend(backend, stage.works, interrupt.Get())));
    }
    return stage.works ? kExitOk : kExitInconclusive;
  }

 private:
  Result<bool> TryVerbs(int interrupt) {
    const ResolvedRun run = TRY(ResolveRun(request_));
    constexpr int64_t kCellAndFork = 2;
    if (const std::optional<int64_t> most = run.spec.settings.most_cells) {
      if (*most < kCellAndFork) return Fail("trying the verbs takes up to 2 cells, which is more than --max-cells");
      request_.max_cells = std::to_string(*most - kCellAndFork);
    }
    if (request_.IsRemote()) Warn("trying the verbs starts up to 2 remote cells");
    TRY(Print("\nThe driver\n"));
    bool all_work = true;
    bool described = false;
    const TellStep show = [&](const ExaminedStep& step) {
      all_work = all_work && step.works;
      described = true;
      IgnoreFailure(PrintDiagnosis({step.works, step.subject, step.detail}));
    };
    if (const Status examined = ExamineBackend(run.spec, *run.backend, SelfPath(), interrupt, show); !examined)
      show({false, described ? "the stage" : "describe", examined.error().message});
    return all_work;
  }

  Result<int> TrySandbox(int interrupt) const {
    TRY(Print("\nThe sandbox\n"));
    const Diagnoses steps = TRY(DiagnoseLauncher(request_, interrupt));
    for (const Diagnosis& step : steps) TRY(PrintDiagnosis(step));
    return steps.back().works ? kExitOk : kExitInconclusive;
  }

  RunRequest request_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDoctorSubcommand() { return std::make_unique<DoctorSubcommand>(); }

}  // namespace cellcheck
