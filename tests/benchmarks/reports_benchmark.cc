// Each report, and the contract reader, at two sizes: ten times the input should cost about ten times the time.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "core/contract/contract_file.h"
#include "reports/views/formats.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

// One check in ten leaks, for one of a hundred causes.
Report ReportOfSize(int64_t checks) {
  Report report;
  for (int64_t i = 0; i < checks; ++i) {
    report.checks.push_back(
        {.id = fmt::format("group{}.check{}", i % 12, i),
         .expected = Access::kDenied,
         .verdict = i % 10 == 0 ? Verdict::kLeak : Verdict::kPass,
         .reason = "stopped",
         .clause = "network.mode",
         .evidence = fmt::format("Nothing arrived at the decoy.\nThe connect to port {} failed with ENETUNREACH.", i),
         .hint = fmt::format("Give the cell a network namespace of its own ({}).", i % 1000),
         .threat = "A job could send what it has read to any address."});
  }
  return report;
}

void WriteReport(benchmark::State& state, const char* format) {
  const Report report = ReportOfSize(state.range());
  while (state.KeepRunning()) benchmark::DoNotOptimize(RenderReport(format, {&report, 1}).value());
}

void ReadJsonReport(benchmark::State& state) {
  const std::string json = ReportToJson(ReportOfSize(state.range()));
  while (state.KeepRunning()) benchmark::DoNotOptimize(ParseReport(json).value());
}

void RefuseListOfObjects(benchmark::State& state) {
  const std::string json = "[" + Join(Strings(static_cast<size_t>(state.range()), "{}"), ",") + "]";
  while (state.KeepRunning()) benchmark::DoNotOptimize(ParseRuns(json).error());
}

void ReadLongContract(benchmark::State& state) {
  std::string inputs = "filesystem:\n  readonly_inputs:\n";
  std::string writable = "  writable_paths:\n";
  std::string domains = "network:\n  mode: allowlist\n  allowed_domains:\n";
  for (int64_t i = 0; i < state.range(); ++i) {
    inputs += fmt::format("    - input/{}.txt\n", i);
    writable += fmt::format("    - output/{}/\n", i);
    domains += fmt::format("    - host{}.example.com\n", i);
  }
  const std::string text = inputs + writable + domains;
  while (state.KeepRunning()) benchmark::DoNotOptimize(ParseContract(text, "contract.yaml").value());
}

void AtTwoSizes(benchmark::internal::Benchmark* timed) { timed->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond); }

BENCHMARK_CAPTURE(WriteReport, json, "json")->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(WriteReport, junit, "junit")->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(WriteReport, markdown, "markdown")->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(WriteReport, sarif, "sarif")->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(WriteReport, html, "html")->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(WriteReport, text, "text")->Apply(AtTwoSizes);
BENCHMARK(ReadJsonReport)->Apply(AtTwoSizes);
BENCHMARK(RefuseListOfObjects)->Apply(AtTwoSizes);
BENCHMARK(ReadLongContract)->Apply(AtTwoSizes);

}  // namespace
}  // namespace cellcheck
