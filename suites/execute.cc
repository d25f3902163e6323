#include "suites/execute.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "fixtures/stage/stage_process.h"
#include "suites/catalogue.h"
#include "suites/report_builder.h"
#include "suites/runner.h"
#include "suites/scene.h"
#include "suites/stage_setup.h"

namespace cellcheck {
namespace {

using SendEvent = std::function<void(const Record&)>;
using StageWork = std::function<Status(RunContext&, const SendEvent&)>;

// Hands each line that the stage writes to `take`, until the stage has closed the pipe.
void ReadStageEvents(int events, int interrupt, StageProcess& stage, const SendEvent& take) {
  std::array<pollfd, 2> watched{{{events, POLLIN, 0}, {interrupt, POLLIN, 0}}};
  std::string pending;
  while (true) {
    poll(watched.data(), watched.size(), -1);
    if (watched[1].revents != 0) {
      watched[1] = {-1, 0, 0};
      stage.Stop();
      take(Record("interrupted"));
    }
    if (watched[0].revents == 0) continue;
    const std::string bytes = ReadSome(events).value_or("");
    if (bytes.empty()) return;
    pending += bytes;
    if (!Contains(bytes, "\n")) continue;
    const size_t whole = pending.rfind('\n') + 1;
    for (const std::string& line : Split(std::string_view(pending).substr(0, whole), '\n')) {
      if (const std::optional<Record> event = DecodeRecord(line)) take(*event);
    }
    pending.erase(0, whole);
  }
}

// Runs `work` in a stage with a prepared backend. What it sends there is given to `take` here, and so is a "fault".
// `meanwhile` runs here while the stage works.
Status WorkInStage(const RunSpec& spec, Backend& backend, const std::string& self, int interrupt, const StageWork& work,
                   const SendEvent& take, const std::function<void()>& meanwhile = {}) {
  const Janitor janitor = TRY(Janitor::Start());
  const auto gather = [&](const StageSite& site) {
    const auto note = [&](const std::string& text) { take(Record("note").Add("text", text)); };
    backend.Gather({spec.contract, site.backend_folder, site.here, self, site.sealed, janitor, note});
  };
  Pipe events = TRY(MakePipe());
  const StageOptions options{spec.settings.attach,
                             spec.settings.work_root,
                             FuseSizeFor(spec.contract, spec.settings, backend.Traits()),
                             {events.write.Get()},
                             gather};
  StageProcess stage = TRY(StageProcess::Start(options, janitor, [&](Stage& built) -> int {
    std::mutex sending;
    const SendEvent send = [&](const Record& event) {
      const std::lock_guard lock(sending);
      IgnoreFailure(WriteAll(events.write.Get(), EncodeRecord(event) + "\n"));
    };
    const BackendContext context{spec.contract,
                                 built.BackendFolder(),
                                 built.Here(),
                                 self,
                                 built.Sealed(),
                                 janitor,
                                 [&](const std::string& text) { send(Record("note").Add("text", text)); }};
    RunContext run{built, spec.contract, spec.settings, backend.Traits(), {}};
    Status done = SetUpStage(run);
    if (done) done = PrepareBackend(run, backend, context);
    if (done) done = work(run, send);
    if (!done) send(Record("fault").Add("text", done.error().message));
    backend.Finish();
    // The decoys die with the stage, faster than they could be stopped.
    _exit(0);
  }));
  events.write.Close();
  if (meanwhile) meanwhile();
  ReadStageEvents(events.read.Get(), interrupt, stage, take);
  const int status = stage.Finish();
  return status == 0 ? Status{} : Fail("the stage ended early, with status " + std::to_string(status));
}

RunListener ListenerThatSends(const Checks& catalogue, const SendEvent& send) {
  return {
      .on_result = [&](const Check& check,
                       const CheckResult& result) { send(ResultEvent(&check - catalogue.data(), result)); },
      .on_cells_launched = [&](int cells) { send(Record("cells").Add("count", cells)); },
      .on_waiting = [&](const std::string& ids) { send(Record("waiting").Add("text", ids)); },
      .on_note = [&](const std::string& note) { send(Record("note").Add("text", note)); },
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
  Result<std::string> text = Fail("the backend gave no description");
  const StageWork work = [&](RunContext& run, const SendEvent& send) -> Status {
    const std::unique_ptr<Scene> scene = TRY(Scene::Create(run, false));
    send(Record("launch").Add("text", TRY(backend.DescribeLaunch(TRY(scene->MakeRequest())))));
    return {};
  };
  TRY(WorkInStage(spec, backend, self, -1, work, [&](const Record& event) {
    if (event.type == "launch") text = event.Text("text");
    if (event.type == "fault") text = Fail(event.Text("text"));
  }));
  return text;
}

}  // namespace cellcheck
