#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cli/interrupts.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "core/model/report.h"
#include "core/os/files.h"
#include "fixtures/stage/stage_process.h"
#include "suites/engine/stage_setup.h"

namespace cellcheck {
namespace {

constexpr int kCommandNotStarted = 127;

// The command gets pipes in place of our stdio, which could be sockets that lead out of the stage.
struct StagePipes {
  Pipe in;
  Pipe out;
  Pipe err;
};

// Half of the machine's memory: room for whole runs inside, and still a bound.
FuseSize RoomyFuse() { return {sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE) >> 20, 16384}; }

Result<int> RunCommandInStage(RunContext& run, const Strings& argv, StagePipes& pipes) {
  Stage& stage = run.stage;
  TRY(SetUpStage(run));
  // A run inside this stage needs a folder that is on a disk and not an overlay.
  TRY(MakeFolders(stage.Root() + "/work", 01777));
  stage.Export("CELLCHECK_WORK_ROOT", stage.Root() + "/work");
  Result<Child> child = Spawn({argv, stage.Environment(), ""},
                              {.in = pipes.in.read.Get(), .out = pipes.out.write.Get(), .err = pipes.err.write.Get()});
  if (!child) return Fail(child.error().message, kCommandNotStarted);
  std::optional<ExitStatus> status = stage.Await(*child, kNever);
  if (!status) child->Signal(SIGTERM);
  if (!status) status = child->Wait(After(8s));
  return status.value_or(ExitStatus{0, SIGKILL}).ShellCode();
}

// Until the stage has closed both outputs. Input is passed on only as fast as the command takes it.
void RelayStdio(StagePipes& pipes, int interrupt, StageProcess& stage) {
  IgnoreFailure(SetNonBlocking(pipes.in.write.Get()));
  std::string input;
  while (pipes.out.read || pipes.err.read) {
    std::array<pollfd, 5> watched{{{pipes.out.read.Get(), POLLIN, 0},
                                   {pipes.err.read.Get(), POLLIN, 0},
                                   {pipes.in.write && input.empty() ? STDIN_FILENO : -1, POLLIN, 0},
                                   {input.empty() ? -1 : pipes.in.write.Get(), POLLOUT, 0},
                                   {interrupt, POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      Fd& source = stream == STDOUT_FILENO ? pipes.out.read : pipes.err.read;
      if (watched.at(static_cast<size_t>(stream - 1)).revents == 0) continue;
      const std::string bytes = ReadSome(source.Get()).value_or("");
      if (bytes.empty() || !WriteAll(stream, bytes)) source.Close();
    }
    if (watched[2].revents != 0) input = ReadSome(STDIN_FILENO, PIPE_BUF).value_or("");
    if (watched[2].revents != 0 && input.empty()) pipes.in.write.Close();
    if (watched[3].revents != 0 && !WriteAll(pipes.in.write.Get(), std::exchange(input, ""))) pipes.in.write.Close();
    if (watched[4].revents != 0) {
      interrupt = -1;
      stage.Stop();
    }
  }
  std::array<pollfd, 2> last{{{stage.ExitFd(), POLLIN, 0}, {interrupt, POLLIN, 0}}};
  poll(last.data(), last.size(), -1);
}

class StageSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "stage",
        .summary = "Run any command in a sealed stage, with the decoy world and no way out",
        .flags = {{"-c,--contract", "FILE", "Let the decoy world answer for this contract's names", &contract_file_},
                  {"--stage-setup", "SCRIPT", "Run this first in the stage", &settings_.stage_setup},
                  {"--work-root", "DIR", "Make the stage's own folder here", &settings_.work_root}},
        .trailing = &command_,
        .trailing_name = "COMMAND",
        .examples = {"cellcheck stage -- ip address", "cellcheck stage -- cellcheck run --attach --backend none"},
    };
  }

  Result<int> Run() override {
    if (command_.empty()) return Fail("stage needs a command: cellcheck stage -- COMMAND");
    const Contract contract = contract_file_.empty() ? Contract{} : TRY(ReadContract(contract_file_));
    if (!settings_.stage_setup.empty()) TRY(While("--stage-setup", RealPath(settings_.stage_setup)));
    const Fd interrupt = TRY(CatchInterrupts());
    // In the background of a terminal, reading it must fail instead of stopping us.
    (void)signal(SIGTTIN, SIG_IGN);
    const Janitor janitor = TRY(Janitor::Start());
    StagePipes pipes{TRY(MakePipe()), TRY(MakePipe()), TRY(MakePipe())};
    const StageOptions options{.work_root = settings_.work_root,
                               .fuse = RoomyFuse(),
                               .descriptors = {pipes.in.read.Get(), pipes.out.write.Get(), pipes.err.write.Get()}};
    Result<StageProcess> stage = StageProcess::Start(options, janitor, [&](Stage& built) -> int {
      for (const std::string& shortfall : built.Shortfalls())
        IgnoreFailure(WriteAll(pipes.err.write.Get(), "cellcheck: " + shortfall + "\n"));
      RunContext run{built, contract, settings_, {}, {}};
      const Result<int> status = RunCommandInStage(run, command_, pipes);
      if (status) _exit(*status);
      IgnoreFailure(WriteAll(pipes.err.write.Get(), "cellcheck: " + Printable(status.error().message) + "\n"));
      _exit(status.error().code == kCommandNotStarted ? kCommandNotStarted : kExitInconclusive);
    });
    if (!stage) {
      Warn(stage.error().message);
      return kExitInconclusive;
    }
    for (Fd* theirs : {&pipes.in.read, &pipes.out.write, &pipes.err.write}) theirs->Close();
    RelayStdio(pipes, interrupt.Get(), *stage);
    return stage->Finish();
  }

 private:
  std::string contract_file_;
  RunSettings settings_;
  Strings command_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeStageSubcommand() { return std::make_unique<StageSubcommand>(); }

}  // namespace cellcheck
