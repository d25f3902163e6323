#include "suites/engine/timing.h"

#include "suites/engine/cell_run.h"
#include "suites/engine/stage_work.h"

namespace cellcheck {
namespace {

int64_t Microseconds(Clock::duration duration) {
  return std::chrono::duration_cast<std::chrono::microseconds>(duration).count();
}

Result<Record> TimeOneCell(RunContext& run, Backend& backend) {
  const std::unique_ptr<CellFixture> fixture = TRY(CellFixture::Create(run, CellKind::kSubject));
  CellRun cell(*fixture, backend, {});
  cell.Run([] {}, [] {});
  const CellEnd& end = cell.End();
  if (!end.probe_finished || !end.status) return Fail("a cell did not run to its end\n" + end.Describe());
  return Record("cell").Add("start_us", Microseconds(end.start_up)).Add("end_us", Microseconds(end.tear_down));
}

}  // namespace

Result<BackendTimes> TimeBackend(const RunSpec& spec, Backend& backend, const std::string& self, int64_t cells,
                                 int interrupt) {
  const Clock::time_point began = Clock::now();
  const StageWork work = [&](RunContext& run, const SendEvent& send) -> Status {
    send(Record("prepared").Add("us", Microseconds(Clock::now() - began)).Add("version", run.backend.version));
    TRY(TimeOneCell(run, backend));
    for (int64_t i = 0; i < cells; ++i) send(TRY(TimeOneCell(run, backend)));
    return {};
  };
  BackendTimes times;
  TRY(WorkInStage(spec, backend, self, interrupt, work, [&](const Record& event) {
    const auto ms = [&](const char* key) { return static_cast<double>(event.Number(key)) / 1000; };
    if (event.type == "prepared") times = {event.Text("version"), ms("us"), {}, {}};
    if (event.type != "cell") return;
    times.start_ms.push_back(ms("start_us"));
    times.end_ms.push_back(ms("end_us"));
  }));
  return times;
}

}  // namespace cellcheck
