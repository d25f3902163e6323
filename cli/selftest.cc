// `cellcheck selftest`: mutants of the reference cell against the checks.
#include "suites/selftest/selftest.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/interrupts.h"
#include "cli/subcommand_table.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void ShowSelftestProgress(size_t done, size_t total) {
  IgnoreFailure(WriteAll(STDERR_FILENO, done < total ? fmt::format("\r{} of {} runs", done, total) : "\r\033[K"));
}

class SelftestSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {.name = "selftest",
            .summary = "Show that each check can fail, on weakened copies of the reference cell",
            .flags = {{"--only", "GLOB", "Try only the mutants with such a name", &only_},
                      {"-j,--jobs", "N", "How many mutants to try at once (default 3)", &jobs_}},
            .examples = {"cellcheck selftest", "cellcheck selftest --only 'export-*'"}};
  }

  Result<int> Run() override {
    if (jobs_ < 1) return Fail("--jobs must be at least 1");
    const Fd interrupt = TRY(CatchInterrupts());
    TrialSettings settings{.self = SelfPath(), .at_once = static_cast<size_t>(jobs_), .interrupt = interrupt.Get()};
    if (isatty(STDERR_FILENO) != 0) settings.on_progress = ShowSelftestProgress;
    const Result<Scorecard> card = RunSelftest(AllMutants(), only_, settings);
    if (!card && card.error().code == EINTR) {
      Warn(card.error().message);
      return kExitInconclusive;
    }
    TRY(Print(TRY(card).Text()));
    return card->Passed() ? kExitOk : kExitProblem;
  }

 private:
  Strings only_;
  int64_t jobs_ = 3;
};

}  // namespace

std::unique_ptr<Subcommand> MakeSelftestSubcommand() { return std::make_unique<SelftestSubcommand>(); }

}  // namespace cellcheck
