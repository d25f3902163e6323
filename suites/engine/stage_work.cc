#include "suites/engine/stage_work.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "core/os/exhaustion.h"
#include "fixtures/stage/stage_process.h"
#include "suites/engine/report_builder.h"
#include "suites/engine/stage_setup.h"

namespace cellcheck {
namespace {

int stage_events = -1;

// The first line break ends whatever another thread was sending.
void SendLastFault(std::string_view cause) {
  std::array<char, 1024> line{};
  char* end = stpcpy(line.data(), "\nfault text=");
  for (const char letter : cause.substr(0, 300)) end += snprintf(end, 4, "%%%02x", static_cast<unsigned char>(letter));
  *end++ = '\n';
  IgnoreFailure(WriteAll(stage_events, {line.data(), end}));
}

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

}  // namespace

Status WorkInStage(const RunSpec& spec, Backend& backend, const std::string& self, int interrupt, const StageWork& work,
                   const SendEvent& take, const std::function<void()>& meanwhile) {
  const Janitor janitor = TRY(Janitor::Start());
  const auto gather = [&](const StageSite& site) {
    const auto note = [&](const std::string& text) { take(Record("note").Add("text", text)); };
    const BackendContext context{spec.contract, site.backend_folder, site.here, self, site.sealed, janitor, note};
    backend.Gather(context);
    if (spec.control_image) spec.control_image->gather(context);
  };
  Pipe events = TRY(MakePipe());
  const StageOptions options{spec.settings.attach,
                             spec.settings.work_root,
                             FuseSizeFor(spec.contract, spec.settings, backend.Traits()),
                             {events.write.Get()},
                             gather};
  StageProcess stage = TRY(StageProcess::Start(options, janitor, [&](Stage& built) noexcept -> int {
    stage_events = events.write.Get();
    SpareAddressSpace();
    OnFatalTrouble(SendLastFault);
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
                                 [&](const std::string& text) { send(Record("note").Add("text", text)); },
                                 built.ProbePath(),
                                 spec.settings.start_timeout,
                                 spec.settings.remote,
                                 spec.settings.judges_network,
                                 [&](const std::string& text) { send(Record("announce").Add("text", text)); },
                                 built.StopFd()};
    for (const std::string& shortfall : spec.settings.remote ? Strings{} : built.Shortfalls()) context.note(shortfall);
    RunContext run{built, spec.contract, spec.settings, backend.Traits(), {}};
    Status done = SetUpStage(run);
    if (done) done = PrepareBackend(run, backend, context);
    if (done && spec.control_image) run.control_root = spec.control_image->unpack(context);
    if (done) done = work(run, send);
    if (!done) send(TraitsEvent(backend.Traits()));
    if (!done) send(Record("fault").Add("text", done.error().message));
    backend.Finish();
    run.witness.reset();
    // The decoys die with the stage, faster than they could be stopped.
    _exit(0);
  }));
  events.write.Close();
  if (meanwhile) meanwhile();
  std::optional<std::string> fault;
  ReadStageEvents(events.read.Get(), interrupt, stage, [&](const Record& event) {
    if (event.type == "fault") fault = event.Text("text");
    if (event.type != "fault") take(event);
  });
  const int status = stage.Finish();
  if (fault) return Fail(*fault);
  return status == 0 ? Status{} : Fail("the stage ended early, with status " + std::to_string(status));
}

}  // namespace cellcheck
