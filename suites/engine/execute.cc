#include "suites/engine/execute.h"

#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/engine/report_builder.h"
#include "suites/engine/runner.h"
#include "suites/engine/stage_work.h"

namespace cellcheck {
namespace {

RunListener ListenerThatSends(const Checks& catalogue, const SendEvent& send) {
  return {
      .on_result = [&](const Check& check,
                       const CheckResult& result) { send(ResultEvent(&check - catalogue.data(), result)); },
      .on_cells_launched = [&](int cells) { send(Record("cells").Add("count", cells)); },
      .on_waiting = [&](const std::string& ids) { send(Record("waiting").Add("text", ids)); },
      .on_note = [&](const std::string& note) { send(Record("note").Add("text", note)); },
      .on_inventory = [&](const Inventory& inventory) { send(Encode(inventory, "inventory")); },
      .on_kept_file = [&](const std::string& name,
                          const std::string& content) { send(Record("kept").Add("name", name).Add("text", content)); },
  };
}

}  // namespace

Checks CatalogueFor(const RunSpec& spec, const BackendTraits& backend) {
  Checks catalogue = BuildCatalogue({spec.contract, spec.settings, backend});
  catalogue.insert(catalogue.end(), spec.more_checks.begin(), spec.more_checks.end());
  return catalogue;
}

Result<Report> Execute(const RunSpec& spec, Backend& backend, Backend& control, const std::string& self,
                       const RunWatcher& watcher) {
  const Checks catalogue = CatalogueFor(spec, backend.Traits());
  ReportBuilder builder(spec, backend.Traits(), catalogue, TRY(SelectChecks(catalogue, spec.selection)), watcher);
  const StageWork work = [&](RunContext& run, const SendEvent& send) {
    send(TraitsEvent(run.backend));
    RunInStage(run, backend, control, builder.ChecksToRun(), ListenerThatSends(catalogue, send));
    return Status{};
  };
  if (!builder.ChecksToRun().empty()) {
    const Status ran = WorkInStage(
        spec, backend, self, watcher.interrupt, work, [&](const Record& event) { builder.Take(event); },
        [&] { builder.AddDigests(); });
    if (!ran) builder.Take(Record("fault").Add("text", ran.error().message));
  }
  return builder.Finish();
}

Result<std::string> DescribeLaunch(const RunSpec& spec, Backend& backend, const std::string& self) {
  std::string text;
  const StageWork work = [&](RunContext& run, const SendEvent& send) -> Status {
    const std::unique_ptr<CellFixture> fixture = TRY(CellFixture::Create(run, false));
    send(Record("launch").Add("text", TRY(backend.DescribeLaunch(TRY(fixture->MakeRequest())))));
    return {};
  };
  TRY(WorkInStage(spec, backend, self, -1, work, [&](const Record& event) {
    if (event.type == "launch") text = event.Text("text");
  }));
  return text;
}

}  // namespace cellcheck
