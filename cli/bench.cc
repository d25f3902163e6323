#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/interrupts.h"
#include "cli/run_request.h"
#include "cli/subcommand_table.h"
#include "suites/engine/timing.h"

namespace cellcheck {
namespace {

struct BenchRow {
  std::string backend;
  Result<BackendTimes> times;
};

double MedianOf(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::string BenchTable(const std::vector<BenchRow>& rows) {
  constexpr auto kLine = "{:<10}{:>12}{:>12}{:>12}  {}\n";
  std::string text = fmt::format(kLine, "backend", "prepare", "start-up", "tear-down", "version");
  const auto ms = [](double value) { return fmt::format("{:.1f} ms", value); };
  for (const auto& [backend, times] : rows) {
    text += times ? fmt::format(kLine, backend, ms(times->prepare_ms), ms(MedianOf(times->start_ms)),
                                ms(MedianOf(times->end_ms)), times->version)
                  : fmt::format("{:<10}  {}\n", backend, ReplaceAll(times.error().message, "\n", "; "));
  }
  return Printable(text);
}

std::string BenchJson(const std::vector<BenchRow>& rows) {
  using Json = nlohmann::ordered_json;
  Json backends = Json::array();
  for (const auto& [backend, times] : rows) {
    backends.push_back(times ? Json{{"backend", backend},
                                    {"version", times->version},
                                    {"prepare_ms", times->prepare_ms},
                                    {"start_up_ms", MedianOf(times->start_ms)},
                                    {"tear_down_ms", MedianOf(times->end_ms)}}
                             : Json{{"backend", backend}, {"error", times.error().message}});
  }
  return Json{{"schema_version", 1}, {"backends", backends}}.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

class BenchSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{.name = "bench",
                .summary = "Time how long each backend takes to start a cell and to tear it down",
                .flags = {ContractFlag(request_),
                          {"--backend", "NAME", "A backend to time (default: each one)", &backends_},
                          {"--cells", "N", "Cells to take the median of (default 5)", &cells_},
                          {"--json", "", "Print JSON", &json_}},
                .trailing = &request_.backend.launcher,
                .trailing_name = "LAUNCHER",
                .examples = {"cellcheck bench --backend bwrap --backend gvisor",
                             "cellcheck bench -c contract.yaml -- ./my-sandbox {cmd}"}};
    AddFlags(usage.flags, SandboxFlags(request_));
    return usage;
  }

  Result<int> Run() override {
    if (cells_ < 1 || cells_ > 1000) return Fail("--cells takes a number from 1 to 1000");
    if (request_.IsRemote()) return Fail("bench times cells on this machine, so it cannot go with --remote");
    const bool own_sandbox = NamesSandbox(request_.backend);
    const bool every_backend = backends_.empty() && !own_sandbox;
    if (backends_.empty()) backends_ = own_sandbox ? Strings{""} : BackendNames();
    std::vector<ResolvedRun> runs;
    for (const std::string& name : backends_) {
      request_.backend.name = name;
      runs.push_back(TRY(ResolveRun(request_)));
    }
    const Fd interrupt = TRY(CatchInterrupts());
    std::vector<BenchRow> rows;
    for (const ResolvedRun& run : runs) {
      if (WaitReadable(interrupt.Get(), Clock::now())) break;
      rows.push_back(
          {run.backend->Traits().name, TimeBackend(run.spec, *run.backend, SelfPath(), cells_, interrupt.Get())});
    }
    TRY(Print(json_ ? BenchJson(rows) : BenchTable(rows)));
    // Nobody has every backend installed.
    const size_t timed = std::ranges::count_if(rows, [](const BenchRow& row) { return row.times.has_value(); });
    return rows.size() == runs.size() && timed >= (every_backend ? 1 : runs.size()) ? kExitOk : kExitInconclusive;
  }

 private:
  RunRequest request_;
  Strings backends_;
  int64_t cells_ = 5;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeBenchSubcommand() { return std::make_unique<BenchSubcommand>(); }

}  // namespace cellcheck
