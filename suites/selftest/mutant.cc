#include "suites/selftest/mutant.h"

#include <unistd.h>

#include <algorithm>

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
  policy.namespaces.user = false;
  policy.identity = {geteuid(), getegid(), true};
}

void AllowSyscalls(Policy& policy, const Strings& names) { Append(policy.syscalls.allowed, names); }

void RefuseSyscalls(Policy& policy, const Strings& names) {
  std::erase_if(policy.syscalls.allowed, [&](const std::string& name) { return Has(names, name); });
}

void GrantCapability(Policy& policy, int capability) {
  Policy::Privileges& sets = policy.privileges;
  for (int64_t* set : {&sets.effective, &sets.permitted, &sets.inheritable, &sets.bounding, &sets.ambient}) {
    *set |= int64_t{1} << capability;
  }
}

}  // namespace cellcheck
