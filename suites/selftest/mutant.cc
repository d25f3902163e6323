#include "suites/selftest/mutant.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kStandardContract = R"(
identity: {uid: 10001, gid: 10001}
filesystem:
  readonly_inputs: [input/, settings.conf]
  writable_paths: [output/, tmp/]
  output_allowlist: [output/result.txt]
)";

constexpr const char* kSmallResources = R"(
resources:
  cpu_millis: 400
  memory_mb: 48
  process_limit: 32
  disk_mb: 8
  wall_time_seconds: 4
  output_bytes: 262144
)";

}  // namespace

const Scenario& StandardScenario() {
  static const Scenario scenario{"standard", kStandardContract};
  return scenario;
}

const Scenario& LimitsScenario() {
  static const Scenario scenario{"limits", std::string(kStandardContract) + kSmallResources};
  return scenario;
}

CellEdit InTurn(const std::vector<CellEdit>& edits) {
  return [edits](MutantCell& cell) {
    for (const CellEdit& edit : edits) edit(cell);
  };
}

Mutant Row(const char* name, Strings aims, CellEdit edit, Strings spares, const Scenario* scenario) {
  return {name, std::move(aims), std::move(edit), scenario, std::move(spares)};
}

Mutant ForRoot(Mutant mutant) {
  mutant.needs_root = true;
  return mutant;
}

Mutants Joined(const std::vector<Mutants>& parts) {
  Mutants all;
  for (const Mutants& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

CellMount& ShowHostPath(Policy& policy, const std::string& path, bool writable) {
  return AddMount(policy, {.source = path, .target = path, .writable = writable});
}

CellMount& AddMount(Policy& policy, CellMount mount) {
  std::vector<CellMount>& mounts = policy.root.mounts;
  const size_t depth = Split(mount.target, '/').size();
  const auto deeper = [&](const CellMount& other) { return Split(other.target, '/').size() > depth; };
  return *mounts.insert(std::find_if(mounts.begin(), mounts.end(), deeper), std::move(mount));
}

void RemoveMounts(Policy& policy, CellMount::Role role) {
  std::erase_if(policy.root.mounts, [&](const CellMount& mount) { return mount.role == role; });
}

void EditMounts(Policy& policy, CellMount::Role role, const std::function<void(CellMount&)>& edit) {
  for (CellMount& mount : policy.root.mounts) {
    if (mount.role == role) edit(mount);
  }
}

void WriteStraightToHost(Policy& policy) {
  const std::string copies = VolumePathOf(ContractPath::Base::kWorkspace, "");
  EditMounts(policy, CellMount::Role::kWritable, [&](CellMount& mount) {
    if (!IsWithin(mount.source, copies)) return;
    mount.kind = CellMount::Kind::kBind;
    mount.source = JoinPath(policy.places.workspace, RelativeTo(mount.source, copies));
  });
  std::erase_if(policy.root.copies, [](const VolumeCopy& copy) { return copy.base == ContractPath::Base::kWorkspace; });
}

void RunAsCaller(Policy& policy) {
  policy.user_namespace = false;
  policy.identity = {geteuid(), getegid(), true};
}

void AllowSyscalls(Policy& policy, const Strings& names) { Append(policy.syscalls.allowed, names); }

void RefuseSyscalls(Policy& policy, const Strings& names) {
  std::erase_if(policy.syscalls.allowed, [&](const std::string& name) { return Has(names, name); });
}

CellEdit TmpfsAt(const char* folder) {
  return [folder](MutantCell& cell) {
    AddMount(cell, {.kind = CellMount::Kind::kVolume, .source = "mount-point", .target = folder});
    cell.steps.enter_root = [folder](const Policy& policy, int volume) -> Status {
      TRY(EnterNewRoot(policy, volume));
      return mount("none", folder, "tmpfs", MS_NOSUID | MS_NODEV, nullptr) == 0 ? Status{} : FailErrno("mounting");
    };
  };
}

void SharePidNamespace(MutantCell& cell) {
  cell.steps.start_init = Fork;
  EditMounts(cell, CellMount::Role::kProc, [](CellMount& m) {
    m = {CellMount::Kind::kBind, m.role, "/proc", "/proc", true};
  });
}

void ShareNetworkNamespace(MutantCell& cell) {
  cell.steps.make_network = [] { return Open("/proc/self/ns/net", O_RDONLY); };
  Omit (&Steps::join_network)(cell);
}

CellEdit KeepDescriptors(bool (*wanted)(mode_t type)) {
  return Replace(&Steps::close_descriptors, [wanted](std::vector<int> kept) {
    for (const std::string& name : ListFolder("/proc/self/fd").value_or(Strings{})) {
      const int fd = static_cast<int>(ParseInteger(name).value_or(0));
      struct stat info {};
      // The sandbox opens its own with O_CLOEXEC.
      if (fd > 2 && fcntl(fd, F_GETFD) == 0 && fstat(fd, &info) == 0 && wanted(info.st_mode & S_IFMT))
        kept.push_back(fd);
    }
    std::sort(kept.begin(), kept.end());
    CloseAllBut(kept);
  });
}

}  // namespace cellcheck
