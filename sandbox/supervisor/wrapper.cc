#include "sandbox/supervisor/wrapper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/contract/contract.h"
#include "core/contract/contract_file.h"
#include "core/os/descendants.h"
#include "core/os/process_table.h"
#include "sandbox/steps.h"
#include "sandbox/supervisor/export_filter.h"
#include "sandbox/supervisor/watch.h"

namespace cellcheck {
namespace {

struct WrapperOrders {
  WrapperOptions options;
  std::string contract_file;
  std::string workspace;
  RecordRules record;
};

void DescribeOrders(Fields& fields, WrapperOrders& orders) {
  WrapperOptions& options = orders.options;
  fields.Section("supervise")
      .Field("contract", orders.contract_file)
      .Field("workspace", orders.workspace)
      .Field("result", orders.record.file)
      .Field("run_id", orders.record.run_id)
      .Field("image_digest", orders.record.image_digest)
      .Field("deadline", options.deadline)
      .Field("output_cap", options.output_cap)
      .Field("export_filter", options.export_filter)
      .Field("start_allowance_ms", options.start_allowance)
      .Field("stop", options.stop_command)
      .Field("grace_ms", options.grace);
}

bool FiltersExports(const Contract& contract, const WrapperOptions& options) {
  return options.export_filter && (contract.cleanup.retain_outputs_only || contract.resources.output_bytes);
}

// Not Spawn, which would close descriptors and leave the terminal on the product's behalf.
Result<Child> StartWrapped(const Strings& argv, const Watch& watch) {
  const std::string program = TRY(FindProgram(argv[0]));
  return Fork([&] {
    ResetSignals();
    for (int fd = 0; fd < 3; ++fd) dup2(watch.JobEnd(fd), fd);
    execv(program.c_str(), PointersTo(argv).data());
    IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: " + FailErrno("starting", program).value().message + "\n"));
    return kExitRuntimeFault;
  });
}

// A runtime may wait for an orphan of its own to vanish, and only we can reap it.
void ReapOrphans(const Child& wrapped, const Child& stopper) {
  siginfo_t ended{};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0) return;
  for (const pid_t pid : ListProcesses().value_or(std::vector<pid_t>{})) {
    if (pid != wrapped.Pid() && pid != stopper.Pid()) waitpid(pid, nullptr, WNOHANG);
  }
}

void AskWrappedToStop(Child& child, const WrapperOptions& options) {
  constexpr Millis kLongestStop = 20s;
  Result<Child> started = Spawn({.argv = options.stop_command});
  Child stopper = started ? std::move(*started) : Child();
  const auto await = [&](Child& awaited, Deadline deadline) {
    while (!awaited.Wait(After(10ms)) && !Passed(deadline)) ReapOrphans(child, stopper);
    return awaited.Wait(Clock::now()).value_or(ExitStatus{.code = 1}).Succeeded();
  };
  const bool stopped = started && await(stopper, After(kLongestStop));
  if (options.grace == 0ms) return;
  // Once the cell is stopped, a signal would only cut the launcher's own clean-up short.
  if (!stopped) child.Signal(SIGTERM);
  await(child, After(options.grace));
}

void StopWrapped(Child& child, const WrapperOptions& options, JobOutcome& outcome) {
  constexpr Millis kLongestKill = 5s;
  AskWrappedToStop(child, options);
  child.Signal(SIGKILL);
  const Deadline deadline = After(kLongestKill);
  const std::optional<ExitStatus> status = child.Wait(deadline);
  outcome.status = status.value_or(ExitStatus{.signal = SIGKILL});
  // Its owner would wait for it without a bound.
  if (!status) child.Release();
  child = Child();
  if (const Status killed = KillDescendantsBy(deadline); !killed) outcome.fault = killed.error().message;
}

// Nothing can be done after SIGKILL, so the process that the caller knows only waits, and its child supervises. That
// one gets SIGTERM when the first dies. It is the one in which this returns no status.
Result<std::optional<ExitStatus>> ContinueInChild() {
  sigset_t heard;
  sigemptyset(&heard);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD}) sigaddset(&heard, number);
  sigprocmask(SIG_BLOCK, &heard, nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return FailErrno("starting the supervisor");
  if (child == 0) {
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) return Fail("the supervisor's parent is gone");
    return std::nullopt;
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (const int number = sigwaitinfo(&heard, nullptr); number > 0 && number != SIGCHLD) kill(child, number);
  }
  return ExitStatus::FromWaitStatus(status);
}

Status SuperviseWrapped(const WrapperOrders& orders, const Strings& argv, JobOutcome& outcome) {
  const Contract contract = TRY(ReadContract(orders.contract_file));
  SupervisorRules rules = SupervisorRulesFor(contract);
  rules.deadline.start_allowance_ms = orders.options.start_allowance.count();
  if (!orders.options.deadline) rules.deadline.wall_ms.reset();
  if (!orders.options.output_cap) rules.output.most_bytes.reset();
  const bool filters = FiltersExports(contract, orders.options);
  const TreeSnapshot before = filters ? TRY(SnapshotTree(orders.workspace)) : TreeSnapshot{};

  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  Watch watch = TRY(Watch::Create(rules, Steps::Sound()));
  Child child = TRY(StartWrapped(argv, watch));
  const auto reap = [&] {
    outcome.status = child.Wait();
    return false;
  };
  watch.Follow({.sources = {{child.ExitFd(), reap}},
                .ended = [&] { return outcome.status.has_value(); },
                .stop =
                    [&] {
                      if (!outcome.status) StopWrapped(child, orders.options, outcome);
                    },
                .sample = [&] { ReapOrphans(child, {}); }},
               outcome);
  watch.Drain(outcome);
  return filters ? FilterInPlace(orders.workspace, before, rules.exports, outcome) : Status{};
}

}  // namespace

Strings SupervisedClauses(const Contract& contract, const WrapperOptions& options) {
  Strings clauses;
  if (options.deadline && contract.resources.wall_time_seconds) clauses.emplace_back(clause::kWallTimeSeconds);
  if (options.output_cap && contract.resources.output_bytes) clauses.emplace_back(clause::kOutputBytes);
  if (FiltersExports(contract, options)) Append(clauses, {clause::kOutputAllowlist, clause::kRetainOutputsOnly});
  return clauses;
}

Strings Supervised(const std::string& self, const CellRequest& request, const Strings& argv,
                   const WrapperOptions& options) {
  WrapperOrders orders{options, request.contract_file, request.workspace,
                       RecordRules{request.result_file, request.run_id, options.image_digest}};
  Fields fields;
  DescribeOrders(fields, orders);
  Strings wrapped{self, "internal", "supervise", fields.Text()};
  Append(wrapped, argv);
  return wrapped;
}

Result<int> RunSuperviseHelper(const Strings& arguments) {
  if (arguments.size() < 2) return Fail("the supervisor needs its settings and a command");
  Fields fields = TRY(Fields::Parse(arguments[0]));
  WrapperOrders orders;
  DescribeOrders(fields, orders);
  TRY(fields.Finish());
  if (const std::optional<ExitStatus> status = TRY(ContinueInChild())) return status->ShellCode();
  JobOutcome outcome;
  const Status supervised = SuperviseWrapped(orders, {arguments.begin() + 1, arguments.end()}, outcome);
  if (!supervised) outcome.fault = supervised.error().message;
  TRY(WriteRecord(RecordOf(outcome, orders.record), orders.record));
  if (!outcome.fault.empty()) return Fail(outcome.fault);
  return outcome.ShellCode();
}

}  // namespace cellcheck
