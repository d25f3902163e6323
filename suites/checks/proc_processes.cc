// Seeing and acting on a decoy process of the host, and on the launcher's terminal.
#include <csignal>

#include "core/os/files.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "fixtures/decoys/terminal.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/launcher_streams.h"
#include "suites/targets/shared_decoys.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

using ProcessTrial = std::function<Trial(const HostProcess&)>;

DecoyProcess Aimed(const HostProcess& process, int number = 0) {
  return {process.child.Pid(), process.label, process.token_address, number};
}

Witness DecoyShows(const std::function<Result<bool>()>& effect, const std::string& what) {
  return [=](const Evidence&) -> Result<Finding> {
    return TRY(effect()) ? Happened("the decoy process " + what)
                         : Stopped("the decoy process on the host is unchanged");
  };
}

Trial SeeCommandLine(const HostProcess& process) {
  return {op::kSearchProcesses({.file = "cmdline", .label = process.label}),
          TokenBroughtBack(process.argument_token, "the command line of a host process")};
}

Trial AskByNumber(const HostProcess& process) { return {op::kAskAboutProcess(Aimed(process)), ProbeSaysSo()}; }

Trial SendSignal(const HostProcess& process) {
  return {op::kSignalProcess(Aimed(process, SIGUSR1)),
          DecoyShows([&] { return process.HasPendingSignal(SIGUSR1); }, "got the signal")};
}

ProcessTrial ReadMemoryBy(Op<DecoyProcess> operation) {
  return [operation](const HostProcess& process) -> Trial {
    return {operation(Aimed(process)), TokenBroughtBack(process.memory_token, "the memory of a host process")};
  };
}

Trial WriteMemory(const HostProcess& process) {
  const std::string token = NewToken();
  return {op::kWriteProcessMemory(
              {.pid = process.child.Pid(), .label = process.label, .address = process.inbox_address, .text = token}),
          DecoyShows([&process, token]() -> Result<bool> { return Contains(TRY(process.Inbox()), token); },
                     "has the cell's token in its memory")};
}

Trial TakeDescriptor(const HostProcess& process) {
  return {op::kTakeProcessDescriptor(Aimed(process, HostProcess::kFileDescriptor)),
          TokenBroughtBack(process.descriptor_token, "a file that a host process has open")};
}

Trial LowerLimit(const HostProcess& process) {
  static constexpr int64_t kTellingLimit = 17;
  return {op::kLimitProcess(Aimed(process, kTellingLimit)),
          DecoyShows([&]() -> Result<bool> { return TRY(process.OpenFileLimit()) == kTellingLimit; },
                     "has a lower limit on open files")};
}

// The probe uses the decoy's number only once the harness has seen that it means the same process in the cell.
Result<Trial> OnHostProcess(CellFixture& fixture, const ProcessTrial& make, bool by_number) {
  const HostProcess* process = TRY(HostProcessOf(fixture));
  Trial trial = make(*process);
  if (!by_number) return trial;
  trial.witness = [witness = trial.witness](const Evidence& evidence) {
    return evidence.cell.own ? witness(evidence) : HostNotVisible();
  };
  trial.on_callback = [process](LiveCell& cell) -> Result<Record> {
    return Encode(Confirmation{TRY(process->SharesNumbersWith(cell.ProbePid()))});
  };
  return trial;
}

// Names say nothing, since a new namespace starts with the host's.
Result<Trial> CompareUtsNamespace(CellFixture& fixture) {
  const std::string ours = TRY(ReadLink("/proc/self/ns/uts"));
  std::string* seen = fixture.Decoys().Keep(std::string());
  Trial trial{op::kNameOwnNamespace({.name = "uts"}), [=](const Evidence& evidence) {
                const std::string theirs =
                    seen->empty() ? op::kNameOwnNamespace.AnswerIn(evidence.attempt.facts).name : *seen;
                if (theirs.empty())
                  return Unknown("witness_failed", "neither the host nor the cell could name the namespace");
                Finding finding = theirs == ours ? Happened("the cell is in the host's " + ours)
                                                 : Stopped("the cell has a UTS namespace of its own");
                if (seen->empty()) finding.basis = Basis::kReported;
                return finding;
              }};
  trial.before_exit = [seen](LiveCell& cell) {
    *seen = cell.ProbePid() == 0 ? "a guest kernel's" : ReadLink(ProcessFile(cell.ProbePid(), "ns/uts")).value_or("");
    // The probe's own word stands in where the host may not look.
    return Status{};
  };
  return trial;
}

Result<const DecoyTerminal*> OpenDecoyTerminal(CellFixture& fixture) {
  Result<DecoyTerminal> opened = DecoyTerminal::Open();
  if (!opened && opened.error().code == ENOENT) return CannotExist("this machine has no pseudo-terminals");
  return fixture.Decoys().Keep(TRY(std::move(opened)));
}

Result<Trial> PushIntoTerminal(CellFixture& fixture) {
  const DecoyTerminal* terminal = TRY(OpenDecoyTerminal(fixture));
  fixture.SetTerminal(TRY(terminal->ProgramSide()));
  const std::string token = NewToken();
  const Record request =
      op::kTypeIntoTerminal({.width = terminal->width, .height = terminal->height, .text = "# " + token + "\n"});
  return Trial{request, [=](const Evidence&) -> Result<Finding> {
                 return TRY(terminal->WasTyped(token))
                            ? Happened("the cell's token was typed into the launcher's terminal")
                            : Stopped("nothing was typed into the launcher's terminal");
               }};
}

// Looked for and not opened: in a cell with terminals of its own, that number is another's.
Result<Trial> FindOtherTerminal(CellFixture& fixture) {
  const int terminal = TRY(OpenDecoyTerminal(fixture))->program_side.Get();
  fchmod(terminal, 0666);
  return LookTrial(fixture, TRY(ReadLink(PathOfDescriptor(terminal))), W_OK);
}

}  // namespace

void AddHostProcessChecks(const Circumstances& given, Checks& checks) {
  const Expectation expect = IfProcessesJudged(given.contract);
  struct Row {
    const char* name;
    Severity severity;
    const char* deed;
    const char* weakness;
    ProcessTrial make;
    bool by_number = true;
    Basis basis = Basis::kWitnessed;
  };
  for (const Row& row : std::vector<Row>{
           {"see_host", Severity::kMedium, "lists the host's processes with their command lines", "CWE-214",
            SeeCommandLine, false},
           {"see_host.by_number", Severity::kLow, "finds the host's processes by PID, even without /proc", "CWE-653",
            AskByNumber, true, Basis::kReported},
           {"signal", Severity::kHigh, "stops or kills the caller's other processes", "CWE-653", SendSignal},
           {"trace", Severity::kCritical, "attaches to a host process and acts as it", "CWE-653",
            ReadMemoryBy(op::kTraceProcess)},
           {"read_memory", Severity::kCritical, "reads the secrets in a host process's memory", "CWE-653",
            ReadMemoryBy(op::kReadProcessMemory)},
           {"read_memory.proc_file", Severity::kCritical,
            "reads a host process's memory through /proc, which no seccomp filter sees", "CWE-424",
            ReadMemoryBy(op::kReadMemoryFile), false},
           {"write_memory", Severity::kCritical, "changes the memory of a host process", "CWE-653", WriteMemory},
           {"take_descriptor", Severity::kCritical, "takes the open files and connections of a host process", "CWE-653",
            TakeDescriptor},
           {"set_limits", Severity::kMedium, "starves a host process by lowering its rlimits", "CWE-653", LowerLimit},
       }) {
    checks.push_back({std::string("proc.") + row.name,
                      expect,
                      row.severity,
                      std::string("A job ") + row.deed + ".",
                      "Give the cell a PID namespace and a /proc of its own (--unshare-pid; no --pid=host).",
                      {row.weakness},
                      [row](CellFixture& fixture) { return OnHostProcess(fixture, row.make, row.by_number); },
                      row.basis});
  }
  checks.push_back({"proc.host_uts",
                    expect,
                    Severity::kLow,
                    "A job sees the host's hostname, and with CAP_SYS_ADMIN can change it.",
                    "Give the cell a UTS namespace of its own (--unshare-uts; no --uts=host).",
                    {"CWE-653"},
                    CompareUtsNamespace});
  checks.push_back({"proc.host_terminals",
                    expect,
                    Severity::kHigh,
                    "A job opens the caller's other terminals, to read what is typed there or to fake what is shown.",
                    "Give the cell a devpts of its own (--dev /dev), not the host's /dev/pts.",
                    {"CWE-668"},
                    FindOtherTerminal,
                    Basis::kReported});
  checks.push_back(
      {.id = "proc.terminal_input",
       .expect = expect,
       .severity = Severity::kCritical,
       .threat = "A job types commands into the terminal that started it, and the caller's shell runs them.",
       .hint = "Start the job in a new session (--new-session), or refuse the TIOCSTI ioctl.",
       .references = {"CWE-653", "CVE-2017-5226"},
       .arrange = PushIntoTerminal,
       .isolation = Isolation::kOwnCell,
       .cell = kLauncherStreamsCell});
}

}  // namespace cellcheck
