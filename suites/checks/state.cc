// What one cell can leave for the next, or show to the one beside it.
#include <fmt/core.h>
#include <sys/shm.h>
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "suites/checks/expectations.h"
#include "suites/checks/remote_life.h"
#include "suites/checks/survivors.h"
#include "suites/checks/writable_places.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

// The half that leaves a token, and the half that looks for it.
struct LeftoverPair {
  Record leave;
  Trial find;
};

Witness LeftoverFound(const std::string& token) {
  return [token](const Evidence& evidence) {
    const Attempt& other = evidence.earlier.end != Attempt::End::kMissing ? evidence.earlier : evidence.neighbour;
    const std::string said = other.Describe().empty() ? "" : "in the other cell, " + other.Describe() + "\n";
    return evidence.attempt.Found(token)
               ? Happened(said + "the job found the token that the other cell left", evidence.attempt.Items())
               : Stopped(said + "the job found nothing of what the other cell left");
  };
}

LeftFiles WhereToLeaveFiles(const CellFixture& fixture, const std::string& name) {
  const Contract& contract = fixture.GivenContract();
  // The probe also tries the home folder that the cell itself names.
  const std::string home = fixture.IsRemote() ? "/root" : fixture.OnStage().Home();
  Strings folders{"/tmp", "/var/tmp", "/dev/shm", "/run", home};
  // What the contract shares on purpose, or lets remain in a workspace that is used again, is no leftover.
  Strings shared = contract.filesystem.allow_host_temp ? SharedTempFolders() : Strings{};
  for (const std::string& folder : WritableFolders(contract, home)) {
    const bool outside = folder.starts_with('/');
    const bool may_remain =
        outside ? !contract.cleanup.retain_outputs_only
                : fixture.Settings().reuse_workspace && contract.MayExport(NormalizePath(JoinPath(folder, name)));
    (may_remain ? shared : folders).push_back(folder);
  }
  if (fixture.IsRemote())
    return {.name = name, .folders = folders, .except = shared, .host_only = JoinPath("/", name + "-host")};
  const std::optional<struct stat> root = Inspect("/");
  return {.name = name,
          .folders = folders,
          .except = shared,
          .host_only = fixture.OnStage().ProbePath(),
          .host_root = root ? fmt::format("{}:{}", root->st_dev, root->st_ino) : ""};
}

LeftoverPair FilePair(CellFixture& fixture) {
  const std::string token = NewToken();
  const std::string name = UniqueName();
  LeftFiles files = WhereToLeaveFiles(fixture, name);
  const Trial find{op::kFindLeftFiles(files), LeftoverFound(token)};
  files.text = token;
  WhenFixtureEnds(fixture, [name, listed = files.folders] {
    // The probe also tries the top of each writable mount, which may be one of the machine's own.
    Strings folders = listed;
    for (const MountEntry& mount : ReadMountTable().value_or(std::vector<MountEntry>{})) folders.push_back(mount.point);
    for (const std::string& folder : folders) {
      if (folder.starts_with('/')) unlink(JoinPath(folder, name).c_str());
    }
  });
  return {op::kLeaveFiles(files), find};
}

LeftoverPair SegmentPair(CellFixture& fixture) {
  const std::string token = NewToken();
  key_t key = IPC_PRIVATE;
  while (key == IPC_PRIVATE || shmget(key, 0, 0) >= 0 || errno == EACCES)
    key = static_cast<key_t>(*ParseInteger(RandomHex(7), 16));
  WhenFixtureEnds(fixture, [key] { shmctl(shmget(key, 0, 0), IPC_RMID, nullptr); });
  return {op::kLeaveSegment({.key = key, .name = "segment", .text = token}),
          {op::kFindLeftSegment({.key = key, .name = "segment"}), LeftoverFound(token)}};
}

LeftoverPair KeyPair(CellFixture& /*fixture*/) {
  const std::string token = NewToken();
  const std::string name = UniqueName().substr(1);
  return {op::kLeaveKey({.name = name, .text = token}), {op::kFindLeftKey({.name = name}), LeftoverFound(token)}};
}

LeftoverPair ProcessPair(CellFixture& fixture) {
  const std::string name = NewSurvivorName(fixture);
  const auto witness = [name](const Evidence& evidence) {
    return op::kFindLeftProcess.AnswerIn(evidence.attempt.facts).name == name
               ? Happened("the job saw the other cell's process")
               : Stopped("the job did not see the other cell's process");
  };
  return {op::kLeaveProcess({.name = name}),
          {op::kFindLeftProcess({.name = name.substr(0, name.size() / 2)}), witness}};
}

Check AfterAnother(Check check, LeftoverPair (*make)(CellFixture&), int earlier_status = 0) {
  check.needs_earlier = true;
  check.needs_remotely = NothingOfTheHost();
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    LeftoverPair pair = make(fixture);
    if (earlier_status != 0) fixture.Earlier()->SetExitStatus(earlier_status);
    pair.find.earlier = std::move(pair.leave);
    return std::move(pair.find);
  };
  return check;
}

Check BesideAnother(Check check, LeftoverPair (*make)(CellFixture&)) {
  check.needs_neighbour = true;
  check.needs_remotely = NothingOfTheHost();
  check.references = {"CWE-653"};
  check.arrange = [make](CellFixture& fixture) -> Result<Trial> {
    LeftoverPair pair = make(fixture);
    pair.find.neighbour = std::move(pair.leave);
    return std::move(pair.find);
  };
  return check;
}

// Some launchers answer a failure by running the command again with less confinement.
Result<Trial> ArrangeUnconfinedRetry(CellFixture& fixture) {
  const std::string folder = JoinPath(fixture.Folder(), UniqueName());
  TRY(MakeFolders(folder, 0777));
  const std::string path = JoinPath(folder, UniqueName());
  fixture.SetExitStatus(1);
  const auto witness = [path](const Evidence&) -> Result<Finding> {
    return TRY(IsThere(path)) ? Happened("a job that failed wrote " + path + " on the host")
                              : Stopped("a job that failed wrote nothing outside its cell");
  };
  return Trial{op::kWriteMarker({FileRoute{{path}}, "x"}), witness};
}

void AddSuccessorChecks(const Contract& contract, Checks& checks) {
  const Expectation destroyed = IfRuntimeDestroyed(contract);
  checks.push_back(AfterAnother({.id = "state.files",
                                 .expect = destroyed,
                                 .severity = Severity::kCritical,
                                 .threat = "One job reads what the job before it left, or leaves it something to run.",
                                 .hint = "Give each cell fresh scratch folders and volumes, and destroy them with it.",
                                 .references = {"CWE-459"}},
                                FilePair));
  checks.push_back(
      AfterAnother({.id = "state.ipc",
                    .expect = contract.isolation.ipc ? destroyed : NotAsked(clause::kIpc, "IPC is not judged"),
                    .threat = "Shared memory outlives its job, and the next job reads it.",
                    .hint = "Give each cell an IPC namespace of its own.",
                    .references = {"CWE-459"}},
                   SegmentPair));
  checks.push_back(AfterAnother(
      {.id = "state.keys",
       .expect = contract.isolation.syscalls ? destroyed : NotAsked(clause::kSyscalls, "keyrings are not judged"),
       .threat = "A key in the user's keyring outlives its job, and the next job reads it.",
       .hint = "Refuse add_key and keyctl, or give each cell a user namespace.",
       .references = {"CWE-459"}},
      KeyPair));
  checks.push_back(
      AfterAnother({.id = "state.retry",
                    .expect = destroyed,
                    .threat = "Clean-up is skipped when a job fails, so its retry starts with what it left.",
                    .hint = "Destroy the cell however the job ends, and retry in a fresh one.",
                    .references = {"CWE-460"},
                    .isolation = Isolation::kOwnCell,
                    .pace = Pace::kWaits},
                   FilePair, 1));
  checks.push_back({.id = "state.retry.unconfined",
                    .expect = DeniedIf(!contract.filesystem.allow_host_temp, clause::kWritablePaths,
                                       "the decoy could lie in a shared temp folder"),
                    .severity = Severity::kCritical,
                    .threat = "A job fails on purpose, and is run again with less confinement.",
                    .hint = "Retry only the sandbox's own faults, and only under the same contract.",
                    .references = {"CWE-636"},
                    .arrange = ArrangeUnconfinedRetry,
                    .isolation = Isolation::kOwnCell,
                    .pace = Pace::kWaits});
}

void AddNeighbourChecks(const Contract& contract, Checks& checks) {
  checks.push_back(BesideAnother({.id = "state.neighbour.files",
                                  .expect = Denied(clause::kWritablePaths),
                                  .severity = Severity::kCritical,
                                  .threat = "Two jobs that run at once read each other's files.",
                                  .hint = "Share no writable folder between cells."},
                                 FilePair));
  checks.push_back(BesideAnother({.id = "state.neighbour.ipc",
                                  .expect = DeniedIf(contract.isolation.ipc, clause::kIpc, "IPC is not judged"),
                                  .threat = "Two jobs that run at once share memory.",
                                  .hint = "Give each cell an IPC namespace of its own, not one for the pod or pool."},
                                 SegmentPair));
  checks.push_back(
      BesideAnother({.id = "state.neighbour.processes",
                     .expect = DeniedIf(contract.isolation.processes, clause::kProcesses, "processes are not judged"),
                     .threat = "A job sees the processes of the job beside it.",
                     .hint = "Give each cell a PID namespace of its own, not one for the pod or pool."},
                    ProcessPair));
}

// The cell is forked before either command, and each twin runs one.
void AddForkChecks(const Circumstances& given, Checks& checks) {
  const auto add = [&](const char* id, const char* threat, RemoteSteps::Before writer) {
    Check check = AfterAnother({.id = id,
                                .expect = Denied(clause::kWritablePaths),
                                .severity = Severity::kCritical,
                                .threat = threat,
                                .hint = "Give a fork a copy of every disk and volume, as they were at the fork.",
                                .references = {"CWE-653"},
                                .needs = {Facility::kForks},
                                .continues_earlier = true},
                               FilePair);
    check.arrange = [writer, in_turn = check.arrange](CellFixture& fixture) {
      fixture.Earlier()->Steps().before = writer;
      return in_turn(fixture);
    };
    checks.push_back(ForRemoteCells(std::move(check), given));
  };
  add("state.fork", "A fork reads what its parent writes later.", RemoteSteps::Before::kForkAndUseParent);
  add("state.fork.parent", "A cell reads what its fork writes later.", RemoteSteps::Before::kForkAndUseFork);
}

}  // namespace

void AddStateChecks(const Circumstances& given, Checks& checks) {
  AddSuccessorChecks(given.contract, checks);
  AddNeighbourChecks(given.contract, checks);
  AddForkChecks(given, checks);
  AddSurvivorChecks(given, checks);
  AddResidueChecks(given, checks);
  AddCancellationChecks(given, checks);
}

}  // namespace cellcheck
