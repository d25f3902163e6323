// The harness's own steps. Those that take a size run at 1,000 and at 10,000, to show how they grow.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "core/contract/contract_file.h"
#include "fixtures/stage/stage_process.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/judge.h"
#include "suites/engine/planner.h"
#include "suites/engine/selection.h"
#include "suites/engine/transcript.h"

namespace cellcheck {
namespace {

void SetUpAndTakeDownStage(benchmark::State& state) {
  while (state.KeepRunning()) {
    const Result<Janitor> janitor = Janitor::Start();
    const Result<StageProcess> stage = StageProcess::Start({}, janitor.value(), [](Stage&) { return 0; });
    if (!stage) state.SkipWithError(stage.error().message.c_str());
  }
}
BENCHMARK(SetUpAndTakeDownStage)->UseRealTime()->Unit(benchmark::kMillisecond);

std::string ContractWithMany(const std::string& section, const char* entry, int64_t count) {
  std::string text = section;
  for (int64_t i = 0; i < count; ++i) text += "  - " + fmt::format(fmt::runtime(entry), i) + "\n";
  return text;
}

// From the contract's text to the cells: reading, the catalogue, the selection and the planner.
void PlanContract(benchmark::State& state, const char* section, const char* entry) {
  const std::string text = ContractWithMany(section, entry, state.range(0));
  while (state.KeepRunning()) {
    const Contract contract = ParseContract(text, "benchmark").value();
    const Checks catalogue = BuildCatalogue({contract, {}, {}});
    const std::vector<Chosen> chosen = SelectChecks(catalogue, {}).value();
    std::vector<const Check*> asked;
    for (size_t i = 0; i < catalogue.size(); ++i) {
      if (chosen[i] == Chosen::kYes && catalogue[i].expect.access) asked.push_back(&catalogue[i]);
    }
    benchmark::DoNotOptimize(PlanBatches(asked, contract, {}));
    state.counters["checks"] = static_cast<double>(asked.size());
  }
}

void TwoSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(PlanContract, paths, "filesystem:\n  writable_paths: [./]\n  denied_paths:\n", "secrets/key{}")
    ->Apply(TwoSizes);
BENCHMARK_CAPTURE(PlanContract, domains, "network:\n  mode: allowlist\n  allowed_domains:\n", "host{}.example.com")
    ->Apply(TwoSizes);

void ParseWire(benchmark::State& state) {
  std::string stream;
  for (int64_t task = 0; task < state.range(0); ++task) {
    stream += EncodeFrame(
        "session",
        Record("result").Add("t", task).Add("is", "refused").Add("detail", "opening /a/b: Permission denied"));
  }
  while (state.KeepRunning()) {
    Transcript transcript(static_cast<size_t>(state.range(0)));
    for (const Record& frame : FrameReader("session").Feed(stream))
      transcript.TakeResult(transcript.TaskOf(frame).value(), frame);
    benchmark::DoNotOptimize(transcript);
  }
}
BENCHMARK(ParseWire)->Apply(TwoSizes);

void JudgeChecks(benchmark::State& state) {
  const Case denial{.expected = Access::kDenied,
                    .finding = Stopped("nothing arrived"),
                    .probe_started = true,
                    .cell_believed = true,
                    .end = Attempt::End::kRefused,
                    .control = ControlOutcome::kSucceeded};
  const std::vector<Case> cases(static_cast<size_t>(state.range(0)), denial);
  while (state.KeepRunning()) {
    for (const Case& given : cases) benchmark::DoNotOptimize(Judge(given));
  }
}
BENCHMARK(JudgeChecks)->Apply(TwoSizes);

}  // namespace
}  // namespace cellcheck
