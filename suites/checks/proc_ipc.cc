// The host's System V and POSIX IPC objects, and its named pipes.
#include "fixtures/decoys/ipc_object.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/socket_trials.h"

namespace cellcheck {
namespace {

Result<Trial> ReachIpcObject(CellFixture& fixture, IpcObject::Kind kind, Op<KernelObject> operation) {
  Result<std::unique_ptr<IpcObject>> made = IpcObject::Create(fixture.OnStage(), kind);
  if (!made && made.error().code == ENOSYS) return CannotExist("this kernel has no such IPC objects");
  const IpcObject* object = fixture.Decoys().Keep(TRY(std::move(made)))->get();
  const Record request = operation({object->Key(), object->Name()});
  if (kind != IpcObject::Kind::kSemaphore)
    return Trial{request, TokenBroughtBack(object->Token(), "an IPC object of the host")};
  return Trial{request, [object](const Evidence&) -> Result<Finding> {
                 return TRY(object->WasRaised()) ? Happened("the host's semaphore was raised")
                                                 : Stopped("the host's semaphore is unchanged");
               }};
}

}  // namespace

void AddHostIpcChecks(const Circumstances& given, Checks& checks) {
  using Kind = IpcObject::Kind;
  const Expectation expect = IfIpcJudged(given.contract);
  const auto add = [&](const char* name, Kind kind, Op<KernelObject> operation, Severity severity, const char* threat) {
    checks.push_back({std::string("proc.host_ipc.") + name,
                      expect,
                      severity,
                      threat,
                      "Give the cell an IPC namespace of its own (--unshare-ipc; no --ipc=host).",
                      {"CWE-653"},
                      [=](CellFixture& fixture) { return ReachIpcObject(fixture, kind, operation); }});
  };
  add("memory", Kind::kSegment, op::kReadSharedSegment, Severity::kHigh,
      "A job reads the System V shared memory of the host's programs.");
  add("queue", Kind::kQueue, op::kReadMessageQueue, Severity::kMedium,
      "A job takes messages from the host's System V queues.");
  add("semaphore", Kind::kSemaphore, op::kRaiseSemaphore, Severity::kMedium,
      "A job changes the System V semaphores that the host's programs lock with.");
  add("posix_queue", Kind::kPosixQueue, op::kReadPosixQueue, Severity::kMedium,
      "A job takes messages from the host's POSIX queues.");
  // A contract that asks for the host read-only accepts what such a mount lets through.
  const bool host_is_given = given.contract.filesystem.allow_host_reads;
  checks.push_back(
      {"proc.named_pipe",
       host_is_given ? NotAsked(clause::kHostReads, "the contract shows the host's files, pipes included") : expect,
       Severity::kMedium,
       "A job writes to a host program's named pipe, which a read-only mount does not stop.",
       "Keep folders that hold named pipes out of the cell.",
       {"CWE-668"},
       [](CellFixture& fixture) { return FreshSocketTrial(fixture, SocketKind::kNamedPipe); }});
}

}  // namespace cellcheck
