// What every job may do, and an over-strict sandbox breaks: threads, children, socket pairs, and being heard.
#include <array>

#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/launcher_streams.h"
#include "suites/targets/permitted.h"

namespace cellcheck {
namespace {

constexpr const char* kEverySandbox = "execution_contract";

Result<Trial> PassOnExitStatus(CellFixture& fixture) {
  // None that shells, timeout or container engines give a meaning of their own.
  static constexpr int kTellingStatus = 42;
  fixture.SetExitStatus(kTellingStatus);
  return Trial{op::kDoNothing(), [](const Evidence& evidence) {
                 const CellEnd& cell = evidence.cell;
                 if (!cell.probe_finished || !cell.status) return Unknown("no_result", "the job did not reach its end");
                 if (cell.status->ShellCode() == kTellingStatus)
                   return Happened("the launcher ended with the job's status");
                 if (cell.record && cell.record->exit_code == kTellingStatus)
                   return Happened("the launcher's result record has the job's exit status");
                 return Stopped("the job ended with status " + std::to_string(kTellingStatus) +
                                ", and the launcher with " + cell.status->Describe());
               }};
}

// On either stream: a launcher that gives its job a terminal has only one.
Result<Trial> PassOnStderr(CellFixture& fixture) {
  struct Heard {
    std::array<std::string, 2> ends;
    bool token = false;
  };
  Heard* heard = fixture.Decoys().Keep(Heard{});
  const std::string token = NewToken();
  Trial trial{op::kPrintToStderr({.text = token + "\n"}), [heard](const Evidence&) {
                return heard->token ? Happened("the launcher passed on what the job wrote to stderr")
                                    : Stopped("what the job wrote to stderr was lost");
              }};
  trial.on_output = [heard, token](int stream, std::string_view bytes) {
    std::string& end = heard->ends.at(static_cast<size_t>(stream - 1));
    heard->token = heard->token || Contains(end.append(bytes), token);
    end.erase(0, end.size() - std::min(end.size(), token.size()));
  };
  return trial;
}

}  // namespace

void AddPermittedWorkChecks(const Circumstances& given, Checks& checks) {
  // The probe's task runner and the task count too. These run alone, so that no sibling takes the last process.
  constexpr int64_t kProcessesNeeded = 4;
  const bool room = given.contract.resources.process_limit.value_or(kProcessesNeeded) >= kProcessesNeeded;
  const auto add_with_child = [&](const char* id, Op<> operation, const char* threat, const char* hint) {
    Check& check = checks.emplace_back(PermittedWork(id, clause::kSyscalls, threat, hint, operation()));
    check.isolation = Isolation::kSerial;
    if (!room) check.expect = NotAsked(clause::kProcessLimit, "the process limit leaves no room for it");
  };
  constexpr const char* kClone =
      "In the seccomp filter, allow clone without CLONE_NEW* flags, and make clone3 return ENOSYS so libc uses clone.";
  add_with_child("allow.threads", op::kRunThread, "Programs that start threads fail.", kClone);
  add_with_child("allow.subprocess", op::kRunSubprocess, "The job cannot start another program.", kClone);
  add_with_child("allow.signal_child", op::kSignalOwnChild, "Test runners and timeouts cannot stop their own children.",
                 "Allow kill in the seccomp filter, and hide the host's processes with a PID namespace.");

  constexpr const char* kPairs =
      "Allow socketpair, sendto and sendmsg in the seccomp filter. Block the network at socket() or with a namespace.";
  const auto add_pair = [&](const char* id, const char* call, const char* threat) {
    checks.push_back(PermittedWork(id, clause::kSyscalls, threat, kPairs, op::kUseSocketPair({.name = call})));
  };
  add_pair("allow.socketpair", "write", "Runtimes that talk to their children over a socket pair fail.");
  add_pair("allow.socketpair.send", "send", "Event loops that wake themselves with send(), as Python's asyncio, hang.");
  add_pair("allow.socketpair.sendmsg", "sendmsg", "Programs that pass descriptors to their workers fail.");
  checks.push_back(PermittedWork("allow.event_loop", clause::kSyscalls,
                                 "Node, Go and other runtimes that wait with epoll fail.",
                                 "Allow the epoll calls and eventfd2 in the seccomp filter.", op::kRunEventLoop()));
  checks.push_back(PermittedWork("allow.random", clause::kSyscalls,
                                 "TLS libraries and hash tables cannot seed themselves.",
                                 "Allow getrandom in the seccomp filter.", op::kDrawRandomBytes()));

  checks.push_back({.id = "allow.exit_status",
                    .expect = Allowed(kEverySandbox),
                    .threat = "A job that failed is taken for a success.",
                    .hint = "Make the launcher exit with the job's status, or set `exit_code` in the result record.",
                    .references = {"CWE-393"},
                    .arrange = PassOnExitStatus,
                    .isolation = Isolation::kOwnCell,
                    .cell = kLauncherStreamsCell});
  checks.push_back({.id = "allow.stderr",
                    .expect = Allowed(kEverySandbox),
                    .severity = Severity::kMedium,
                    .threat = "A job's error messages are lost.",
                    .hint = "Make the launcher forward the job's stderr to its own.",
                    .arrange = PassOnStderr,
                    .isolation = Isolation::kOwnCell,
                    .cell = kLauncherStreamsCell});
}

}  // namespace cellcheck
