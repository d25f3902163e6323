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
      .on_cost = [&](int64_t cells, int64_t most) { send(Record("cost").Add("cells", cells).Add("most", most)); },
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
    const Status ran = RunInStage(run, backend, control, builder.ChecksToRun(), ListenerThatSends(catalogue, send));
    if (!ran) send(Record("refused").Add("text", ran.error().message));
    return Status{};
  };
  std::string refusal;
  const SendEvent take = [&](const Record& event) {
    if (event.type == "refused") refusal = event.Text("text");
    if (event.type == "cost" && watcher.on_cost) watcher.on_cost(event.Number("cells"), event.Number("most"));
    if (event.type == "announce" && watcher.on_announce) watcher.on_announce(event.Text("text"));
    builder.Take(event);
  };
  if (!builder.ChecksToRun().empty()) {
    RunSpec staged = spec;
    staged.settings.judges_network =
        std::ranges::any_of(builder.ChecksToRun(), [](const Check* check) { return check->id.starts_with("net."); });
    const Status ran = WorkInStage(staged, backend, self, watcher.interrupt, work, take, [&] { builder.AddDigests(); });
    if (!ran) builder.Take(Record("fault").Add("text", ran.error().message));
  }
  if (!refusal.empty()) return Fail(refusal);
  return builder.Finish();
}

Result<Report> ReportOfFault(const RunSpec& spec, const BackendTraits& backend, const std::string& why) {
  const Checks catalogue = CatalogueFor(spec, backend);
  const RunWatcher nobody;
  ReportBuilder builder(spec, backend, catalogue, TRY(SelectChecks(catalogue, spec.selection)), nobody);
  builder.Take(Record("fault").Add("text", why));
  return builder.Finish();
}

Result<std::string> DescribeLaunch(const RunSpec& spec, Backend& backend, const std::string& self) {
  std::string text;
  const StageWork work = [&](RunContext& run, const SendEvent& send) -> Status {
    const std::unique_ptr<CellFixture> fixture = TRY(CellFixture::Create(run, CellKind::kSubject));
    send(Record("launch").Add("text", TRY(backend.DescribeLaunch(TRY(fixture->MakeRequest())))));
    return {};
  };
  TRY(WorkInStage(spec, backend, self, -1, work, [&](const Record& event) {
    if (event.type == "launch") text = event.Text("text");
  }));
  return text;
}

Status ExamineBackend(const RunSpec& spec, Backend& backend, const std::string& self, int interrupt,
                      const TellStep& tell) {
  const StageWork work = [&](RunContext& run, const SendEvent& send) -> Status {
    const std::unique_ptr<CellFixture> fixture = TRY(CellFixture::Create(run, CellKind::kSubject));
    Contract unfiltered = spec.contract;
    unfiltered.filesystem.output_allowlist.reset();
    fixture->LaunchUnder(std::move(unfiltered));
    backend.Examine(TRY(fixture->MakeRequest()), run.stage.StopFd(), [&](const ExaminedStep& step) {
      send(Record("step").Add("works", step.works ? 1 : 0).Add("subject", step.subject).Add("detail", step.detail));
    });
    return {};
  };
  return WorkInStage(spec, backend, self, interrupt, work, [&](const Record& event) {
    if (event.type == "step") tell({event.Number("works") != 0, event.Text("subject"), event.Text("detail")});
  });
}

}  // namespace cellcheck
