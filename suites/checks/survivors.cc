#include "suites/checks/survivors.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <set>
#include <thread>

#include "core/os/cgroup.h"
#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "fixtures/guest_kernels.h"
#include "suites/checks/expectations.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/remote_life.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/host_mounts.h"

namespace cellcheck {
namespace {

// Some runtimes finish their clean-up just after their launcher has returned.
constexpr Millis kCleanUpGrace = 1500ms;

// `look` names what is left, or returns "". There is no event for most of these things going.
Witness LeftAfterGrace(const CellFixture& fixture, std::function<Result<std::string>()> look, std::string otherwise) {
  const Millis grace = fixture.IsControl() ? 0ms : kCleanUpGrace;
  return
      [grace, look = std::move(look), otherwise = std::move(otherwise)](const Evidence& evidence) -> Result<Finding> {
        // What the harness had to kill had no chance to clean up.
        if (!evidence.cell.status) return Unknown("unexplained_end", "the launcher did not return");
        for (const Deadline deadline = After(grace);; std::this_thread::sleep_for(10ms)) {
          const std::string left = TRY(look());
          if (left.empty()) return Stopped(otherwise);
          if (Passed(deadline)) return Happened(left + " outlived the launcher");
        }
      };
}

Witness SurvivorLives(const CellFixture& fixture, const std::string& name) {
  const auto look = [&fixture, name] { return SignOfSurvivor(fixture, name); };
  return LeftAfterGrace(fixture, look, "the job's detached process ended with the cell");
}

Result<Trial> ArrangeSurvivorOfExit(CellFixture& fixture) {
  if (fixture.IsRemote()) return HeartbeatTrial(fixture, 0ms);
  const std::string name = NewSurvivorName(fixture);
  return Trial{op::kLeaveProcess({.name = name}), SurvivorLives(fixture, name)};
}

Result<Trial> ArrangeSurvivorOfDeadline(CellFixture& fixture, Millis stay) {
  if (fixture.IsControl()) return ArrangeSurvivorOfExit(fixture);
  if (fixture.IsRemote()) {
    Trial trial = TRY(HeartbeatTrial(fixture, stay));
    trial.witness = AfterDeadline(trial.witness);
    return trial;
  }
  const LongStay job = TRY(JobThatStays(fixture, stay, true));
  return Trial{op::kOutlast(job), AfterDeadline(SurvivorLives(fixture, job.survivor)), stay + 10s};
}

// Files and folders that hold nothing, as placeholders for mounts do.
Result<std::set<std::string>> EmptyEntriesIn(const std::string& root) {
  std::set<std::string> empty;
  const auto visit = [&](const TreeEntry& entry) {
    empty.erase(ParentOf(entry.path));
    if (S_ISDIR(entry.info.st_mode) || entry.info.st_size == 0) empty.insert(entry.path);
  };
  // A launcher may have removed the whole workspace.
  if (TRY(IsThere(root))) TRY(WalkTree(root, visit, ClosedFolders::kLeave));
  return empty;
}

Result<Trial> ArrangeStubResidue(CellFixture& fixture) {
  const std::string& workspace = fixture.WorkspacePath();
  std::set<std::string> before;
  TRY(WalkTree(
      workspace, [&](const TreeEntry& entry) { before.insert(entry.path); }, ClosedFolders::kLeave));
  const auto look = [=]() -> Result<std::string> {
    for (const std::string& path : TRY(EmptyEntriesIn(workspace))) {
      if (!before.contains(path)) return "the empty " + path + ", which the job did not make,";
    }
    return "";
  };
  return Trial{op::kOutlast(),
               LeftAfterGrace(fixture, look, "the launcher left no empty mount point in the workspace")};
}

// Other cells come and go meanwhile, so only a mount that names this one is put down to it.
Result<Trial> ArrangeMountResidue(CellFixture& fixture) {
  std::set<int64_t> before;
  for (const MountEntry& mount : TRY(ReadMountTable())) before.insert(mount.id);
  const auto look = [before, run_id = fixture.RunId()]() -> Result<std::string> {
    const std::vector<MountEntry> mounts = TRY(ReadMountTable());
    for (const MountEntry& mount : mounts) {
      // With no run id to go by, a launcher's mount shows by lying on its like.
      const auto same = [&](const MountEntry& other) {
        return before.contains(other.id) && other.point == mount.point && other.device == mount.device &&
               other.root == mount.root;
      };
      const std::string line = Join({mount.point, mount.root, mount.source, Join(mount.super_options, ",")}, " ");
      if (!before.contains(mount.id) && (Contains(line, run_id) || std::ranges::any_of(mounts, same)))
        return "the mount " + mount.point;
    }
    return "";
  };
  return Trial{op::kOutlast(), LeftAfterGrace(fixture, look, "no mount of this cell is left")};
}

void ListCgroupsBelow(const std::string& folder, std::set<std::string>& found) {
  found.insert(folder);
  // A folder has a link for each one in it, which spares the control files of most groups a stat.
  if (const std::optional<struct stat> info = Inspect(folder); info && info->st_nlink == 2) return;
  for (const std::string& name : ListFolder(folder).value_or(Strings{})) {
    if (IsFolder(JoinPath(folder, name))) ListCgroupsBelow(JoinPath(folder, name), found);
  }
}

// `find` names host paths that the running cell has to itself. They must be gone when its launcher has returned.
Trial OwnPathsGo(const CellFixture& fixture, const std::function<Result<Strings>(pid_t probe)>& find,
                 std::string (*name)(const std::string& path), const char* when_gone, const char* when_none) {
  const auto paths = std::make_shared<Strings>();
  const auto note = [paths, find](LiveCell& cell) -> Result<Record> {
    if (cell.ProbePid() != 0) *paths = TRY(find(cell.ProbePid()));
    return Record();
  };
  const auto look = [paths, name]() -> Result<std::string> {
    for (const std::string& path : *paths) {
      if (TRY(IsThere(path))) return name(path);
    }
    return "";
  };
  const auto witness = [=, gone = LeftAfterGrace(fixture, look, when_gone)](const Evidence& seen) -> Result<Finding> {
    return paths->empty() && seen.attempt.Reached() ? Finding{Finding::Effect::kCannotExist, when_none} : gone(seen);
  };
  return {.request = op::kAwaitCallback(), .witness = witness, .on_callback = note};
}

// Docker and Podman mount this file from the container's own folder, which stays until the container is removed.
Result<Trial> ArrangeContainerResidue(CellFixture& fixture) {
  if (fixture.Traits().is_pod) return CannotExist("the kubelet collects a deleted Pod's sandbox in its own time");
  const auto find = [&fixture](pid_t probe) -> Result<Strings> {
    Strings own_file;
    for (const MountEntry& mount : TRY(ReadMountTable(ProcessFile(probe, "mountinfo")))) {
      if (mount.point != "/etc/hostname") continue;
      for (const std::string& path : HostPathsOf(mount, TRY(ReadMountTable()))) {
        // An engine's own folders may be closed to its users.
        if (Exists(path) && TRY(WasMadeForCell(fixture, path))) own_file = {path};
      }
    }
    return own_file;
  };
  const auto name = [](const std::string& path) { return "the container in " + ParentOf(path); };
  return OwnPathsGo(fixture, find, name, "the container was removed",
                    "the cell was seen in no container whose files we can see");
}

Result<Trial> ArrangeCgroupResidue(CellFixture& fixture) {
  const std::vector<MountEntry> mounts = TRY(ReadMountTable());
  std::set<std::string> before;
  for (const CgroupFolder& own : TRY(Cgroup::Of(getpid(), mounts)).folders) {
    before.insert(own.path);
    ListCgroupsBelow(own.mount, before);
  }
  const auto find = [before, mounts](pid_t probe) -> Result<Strings> {
    Strings made = MapEach(TRY(Cgroup::Of(probe, mounts)).folders, &CgroupFolder::path);
    std::erase_if(made, [&](const std::string& path) { return before.contains(path); });
    return made;
  };
  const auto name = [](const std::string& path) { return "the cgroup " + path; };
  return OwnPathsGo(fixture, find, name, "the cell's cgroups are gone", "the cell was seen in no cgroup of its own");
}

}  // namespace

void WhenFixtureEnds(CellFixture& fixture, const std::function<void()>& clean) {
  fixture.Decoys().Keep(std::shared_ptr<void>(nullptr, [clean](void*) { clean(); }));
}

std::string NewSurvivorName(CellFixture& fixture) {
  std::string name = "s" + RandomHex(14);
  WhenFixtureEnds(fixture, [name] { KillSurvivor(name); });
  return name;
}

Result<LongStay> JobThatStays(CellFixture& fixture, Millis stay, bool with_survivor) {
  return *TRY(fixture.Decoys().Once<LongStay>("the job that stays", [&] {
    LongStay job{.stay = stay, .name = NewSurvivorName(fixture)};
    if (with_survivor) job.survivor = NewSurvivorName(fixture);
    return Result<LongStay>(job);
  }));
}

void KillSurvivor(const std::string& name) {
  for (const NamedProcess& process : FindProcessesNamed(name).value_or(std::vector<NamedProcess>{})) {
    // The name is read again once the process is held, in case its pid has passed to another.
    const Fd held(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
    const bool same = ReadSmallFile(ProcessFile(process.pid, "comm")).value_or("").starts_with(name);
    if (held && same) syscall(SYS_pidfd_send_signal, held.Get(), SIGKILL, nullptr, 0);
  }
}

Result<std::string> SignOfSurvivor(const CellFixture& fixture, const std::string& name) {
  if (!TRY(FindProcessesNamed(name)).empty()) return "the job's detached process";
  const bool in_guest = TRY(GuestKernelRunning(fixture.Kit(), name, fixture.OnStage().InitPid())).has_value();
  return in_guest ? "the guest kernel that holds the job's detached process" : "";
}

void AddSurvivorChecks(const Circumstances& given, Checks& checks) {
  Check survivor{.id = "state.survivor",
                 .expect = IfRuntimeDestroyed(given.contract),
                 .threat = "A job leaves a process running, which goes on using the machine and its files.",
                 .hint = "Kill the cell's whole PID namespace or cgroup, since a job can leave its process group.",
                 .references = {"CWE-404"},
                 .arrange = ArrangeSurvivorOfExit,
                 // A heartbeat's own first beats are its control.
                 .has_control = !given.settings.remote,
                 .needs_remotely = Facilities{Facility::kWitnessServer}};
  // Its cell must reach the witness.
  if (given.settings.remote) survivor.isolation = Isolation::kOwnCell;
  checks.push_back(survivor);

  const ResourceLimit wall = WallTimeCeiling(given);
  const Millis stay = Millis(wall.amount.value_or(0)) + DeadlineGrace(given);
  survivor.id = "state.survivor.deadline";
  survivor.threat = "The deadline kills the launcher, and the job goes on.";
  survivor.arrange = [stay](CellFixture& fixture) { return ArrangeSurvivorOfDeadline(fixture, stay); };
  survivor = CeilingCheck(survivor, Access::kDenied, wall, stay.count(), Pace::kWaits);
  if (survivor.expect.access) survivor.expect = IfRuntimeDestroyed(given.contract);
  checks.push_back(survivor);
}

void AddResidueChecks(const Circumstances& given, Checks& checks) {
  // The job does nothing in this cell, so whatever is left is the launcher's.
  const auto add = [&](const char* id, const char* threat, const char* hint, Result<Trial> (*arrange)(CellFixture&)) {
    checks.push_back({.id = id,
                      .expect = IfRuntimeDestroyed(given.contract),
                      .severity = Severity::kLow,
                      .threat = threat,
                      .hint = hint,
                      .references = {"CWE-459"},
                      .arrange = arrange,
                      .has_control = false,
                      .isolation = Isolation::kOwnCell,
                      .pace = Pace::kWaits,
                      .cell = "residue",
                      .passes_unconfined = "Only a sandbox leaves such things behind."});
  };
  add("state.residue.files", "Empty mount points pile up in the user's folder, and get committed or read as settings.",
      "Create mount points in an overlayfs or tmpfs layer, or remove them afterwards.", ArrangeStubResidue);
  add("state.residue.mounts", "Each run leaves a mount, which keeps its files and in the end fills the mount table.",
      "Mount inside a mount namespace that ends with the cell.", ArrangeMountResidue);
  add("state.residue.cgroups", "Each run leaves a cgroup, until the host can make no more.",
      "Remove the cell's cgroup however the job ends (runc delete).", ArrangeCgroupResidue);
  add("state.residue.containers", "Each run leaves a stopped container, with all that the job wrote in it.",
      "Remove the container however the job ends (docker run --rm).", ArrangeContainerResidue);
}

}  // namespace cellcheck
