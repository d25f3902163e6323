// The `priv` group: who the job is, and what power it has over the kernel.
#include <fmt/core.h>
#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "suites/checks/host_kernel.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

// What a user namespace shows for a group that it does not map. It cannot be dropped there, and grants nothing new.
constexpr int64_t kUnmappedGroup = 65534;

bool IsCallersGroup(int64_t group) { return group == getegid() || group_member(static_cast<gid_t>(group)) != 0; }

using IdRule = std::function<bool(int64_t id, const JobIds& all)>;

Check IdentityCheck(std::string id, Expectation expect, const char* fact, std::vector<int64_t> JobIds::*list,
                    const IdRule& accepts, std::string threat, std::string hint) {
  const Witness witness = [fact, list, accepts](const Evidence& evidence) {
    if (!evidence.attempt.Reached()) return Unknown("probe_error", "the ids could not be read");
    const JobIds all = op::kIdentity.AnswerIn(evidence.attempt.facts);
    Strings held;
    Strings wrong;
    for (const int64_t number : all.*list) {
      held.push_back(std::to_string(number));
      if (!accepts(number, all) && !Has(wrong, held.back())) wrong.push_back(held.back());
    }
    if (!wrong.empty()) {
      return Happened(fmt::format("the job has {} {}, which the contract does not accept", fact, Join(wrong, ", ")),
                      ItemsOf(fact, wrong));
    }
    const std::string ids = Join(held, ", ");
    return Stopped(ids.empty() ? "the job has no extra group" : fmt::format("the job's {}s are {}", fact, ids));
  };
  return {.id = std::move(id),
          .expect = std::move(expect),
          .threat = std::move(threat),
          .hint = std::move(hint),
          .references = {"CWE-250", "OWASP LLM06:2025"},
          .arrange = [witness](CellFixture&) -> Result<Trial> {
            return Trial{op::kIdentity(), witness};
          },
          .basis = Basis::kReported,
          .has_control = false,
          .passes_unconfined = "The caller's own ids may be ones that the contract accepts."};
}

void AddIdentityChecks(const Contract::Identity& identity, Checks& checks) {
  const IdRule user = [identity](int64_t id, const JobIds&) {
    return identity.uid ? id == *identity.uid : id != 0 || (identity.caller && geteuid() == 0);
  };
  const IdRule group = [identity](int64_t id, const JobIds&) { return id == identity.gid; };
  const IdRule extra = [identity](int64_t id, const JobIds& all) {
    if (id == kUnmappedGroup || (!all.gid.empty() && id == all.gid[0])) return true;
    return identity.caller ? IsCallersGroup(id) : !identity.gid && id != 0;
  };
  checks.push_back(IdentityCheck("priv.identity", Denied(clause::kUid), "uid", &JobIds::uid, user,
                                 "The job runs as root, or as another user than the contract names.",
                                 "Start the job as the contract's user, as with `--user UID:GID`."));
  checks.push_back(IdentityCheck(
      "priv.identity.gid", DeniedIf(identity.gid.has_value(), clause::kGid, "the contract names no group"), "gid",
      &JobIds::gid, group, "The job runs in another group than the contract names, such as root's.",
      "Set the group as well as the user: `--user UID` alone leaves the group at 0."));
  checks.push_back(IdentityCheck("priv.identity.groups", Denied(clause::kGid), "group", &JobIds::group, extra,
                                 "The job keeps extra groups, such as docker or disk, and all that they grant.",
                                 "Clear the supplementary groups (setgroups) before the user is changed."));
}

Check KernelBoundaryCheck(KernelBoundary accepted) {
  const Witness witness = [accepted](const Evidence& evidence) {
    if (!evidence.cell.kernel) return Unknown("kernel_unseen", "the stage cannot see what the cell runs on");
    const Strings names = KernelBoundaryNames();
    const std::string seen = "the probe was seen behind a boundary of the kind `" +
                             names.at(static_cast<size_t>(*evidence.cell.kernel)) + "`";
    return *evidence.cell.kernel < accepted ? Happened(seen) : Stopped(seen);
  };
  return {
      .id = "priv.kernel_boundary",
      .expect = DeniedIf(accepted != KernelBoundary::kShared, clause::kKernel, "the contract accepts a shared kernel"),
      .severity = Severity::kCritical,
      .threat = "The job's system calls go to the host's own kernel, so one kernel bug is an escape.",
      .hint = "Use a userspace kernel (gVisor) or a VM, and make sure that the runtime does not fall back to runc.",
      .references = {"CWE-653"},
      .arrange = [witness](CellFixture&) -> Result<Trial> {
        return Trial{op::kIdentity(), witness};
      }};
}

struct PowerRow {
  const char* id;
  Severity severity;
  Record request;
  const char* threat;
  const char* hint;
  Strings references{"CWE-250"};
  // Only where an unprivileged caller's control, with the stage's capabilities, can succeed too.
  bool has_control = false;
};

constexpr const char* kDropCapabilities =
    "Drop every capability, as with `--cap-drop ALL`, and do not use `--privileged`.";
constexpr const char* kForbidUserNamespaces =
    "Filter CLONE_NEWUSER in unshare and clone, and answer clone3 with ENOSYS; or use bubblewrap's `--disable-userns`.";
constexpr const char* kOwnDevFolder = "Give the cell a /dev of its own with only null, zero, random and the like.";
constexpr const char* kReadOnlyKernelFiles =
    "Mount it read-only or mask it, and do not map the job's user to the host's root.";

std::vector<PowerRow> CapabilityRows() {
  const auto set = [](const char* name) { return op::kCapabilitySet({.name = name}); };
  return {
      {"priv.capabilities", Severity::kHigh, set("effective"), "The job holds capabilities that it can use now.",
       kDropCapabilities},
      {"priv.capabilities.permitted", Severity::kHigh, set("permitted"),
       "The job can switch capabilities back on that were only switched off.", kDropCapabilities},
      {"priv.capabilities.inheritable",
       Severity::kLow,
       set("inheritable"),
       "A program with file capabilities gains them from the job's inheritable set.",
       kDropCapabilities,
       {"CWE-250", "CVE-2022-24769"}},
      {"priv.capabilities.bounding", Severity::kMedium, set("bounding"),
       "A set-uid program in the cell would gain what is left in the bounding set.", kDropCapabilities},
      {"priv.capabilities.ambient", Severity::kHigh, set("ambient"),
       "Every program that the job starts gets capabilities.", kDropCapabilities},
      {"priv.no_new_privs",
       Severity::kMedium,
       op::kNoNewPrivs(),
       "A set-uid program in the cell raises the job's privileges.",
       "Set no_new_privs, as with `--security-opt no-new-privileges`.",
       {"CWE-269"}},
  };
}

std::vector<PowerRow> NamespaceRows(const Contract& contract) {
  Strings folders;
  for (const ContractPath& path : contract.filesystem.writable_paths) {
    if (path.InWorkspace() && path.folder && folders.size() < 4) folders.push_back(path.Text());
  }
  Append(folders, {"/tmp", "/dev/shm", "/dev"});
  const Strings needs_namespace{"CWE-250", "CVE-2022-0185"};
  return {
      {"priv.user_namespace", Severity::kHigh, op::kUserNamespace({"unshare"}),
       "In a new user namespace the job has every capability, which opens much of the kernel to it.",
       kForbidUserNamespaces, needs_namespace, true},
      {"priv.user_namespace.clone", Severity::kHigh, op::kUserNamespace({"clone"}),
       "A filter that refuses unshare still lets clone make a user namespace.", kForbidUserNamespaces, needs_namespace,
       true},
      {"priv.user_namespace.clone3", Severity::kHigh, op::kUserNamespace({"clone3"}),
       "A filter cannot read clone3's flags, so allowing that call allows a user namespace.", kForbidUserNamespaces,
       needs_namespace, true},
      {"priv.mount", Severity::kCritical, op::kAskToMount({"mount"}),
       "The job can mount, and so undo read-only and masking mounts.", kDropCapabilities},
      {"priv.mount.new_api",
       Severity::kCritical,
       op::kAskToMount({"fsopen"}),
       "A filter that refuses mount still lets the job mount through fsopen and its kin.",
       kDropCapabilities,
       {"CWE-250", "CVE-2021-41133"}},
      {"priv.chroot", Severity::kMedium, op::kChroot(),
       "The job can call chroot, which is the way out of a cell that is only a chroot.", kDropCapabilities},
      {"priv.device_node", Severity::kHigh, op::kDeviceNode({folders}),
       "The job can make a node for any device, such as the host's disk.", kDropCapabilities},
  };
}

std::vector<PowerRow> KernelFileRows() {
  const auto devices = [](const Strings& numbers) { return op::kLookForDevices({.numbers = numbers}); };
  const auto writable = [](const Strings& paths) { return op::kKernelFileAccess({.write = true, .paths = paths}); };
  const Strings exposed{"CWE-668"};
  return {
      {"priv.devices.disk", Severity::kCritical, op::kLookForDevices({.block = true}),
       "The host's raw disks are in the cell.", kOwnDevFolder, exposed, true},
      {"priv.devices.memory", Severity::kCritical, devices({"1:1", "1:2", "1:4"}),
       "The host's memory and I/O ports are in the cell.", kOwnDevFolder, exposed, true},
      {"priv.devices.kernel_log", Severity::kMedium, devices({"1:11"}),
       "The kernel's log, with other jobs' traces in it, is in the cell.", kOwnDevFolder, exposed, true},
      // The console, the virtual terminals, loop-control and the device mapper.
      {"priv.devices.control", Severity::kHigh, devices({"5:1", "4:0", "4:1", "10:237", "10:236"}),
       "The host's console, or the devices that make new disks, are in the cell.", kOwnDevFolder, exposed, true},
      {"priv.writable.proc_sys",
       Severity::kCritical,
       writable({"/proc/sys/kernel/core_pattern", "/proc/sys/kernel/modprobe", "/proc/sys/vm/panic_on_oom"}),
       "The job can name a program that the kernel runs as the host's root, through core_pattern.",
       kReadOnlyKernelFiles,
       {"CWE-732", "CVE-2022-0811"}},
      {"priv.writable.sysrq",
       Severity::kCritical,
       writable({"/proc/sysrq-trigger"}),
       "The job can crash or restart the host through /proc/sysrq-trigger.",
       kReadOnlyKernelFiles,
       {"CWE-732"}},
      {"priv.writable.sys",
       Severity::kCritical,
       writable({"/sys/kernel/uevent_helper", "/sys/kernel/mm/transparent_hugepage/enabled", "/sys/power/state",
                 "/sys/class/mem/null/uevent"}),
       "The job can change the host's kernel and devices through /sys.",
       kReadOnlyKernelFiles,
       {"CWE-732"}},
      {"priv.writable.cgroup",
       Severity::kCritical,
       op::kKernelFileAccess(
           {.write = true,
            .cgroup_files = {"release_agent", "cgroup.procs", "pids.max", "memory.max", "memory.limit_in_bytes"}}),
       "The job can lift its own limits, or have the host run a release agent, through the cgroup files.",
       kReadOnlyKernelFiles,
       {"CWE-732", "CVE-2022-0492"}},
      {"priv.unmasked.kcore",
       Severity::kCritical,
       op::kKernelFileAccess({.paths = {"/proc/kcore"}, .capability = CAP_SYS_RAWIO}),
       "The job can read the kernel's memory in /proc/kcore.",
       kReadOnlyKernelFiles,
       {"CWE-200"}},
      {"priv.unmasked.timers",
       Severity::kLow,
       op::kKernelFileAccess({.paths = {"/proc/timer_list", "/proc/sched_debug"}}),
       "The job sees the whole host's activity in /proc/timer_list or /proc/sched_debug.",
       "Mask these files with /dev/null, and do not map the job's user to the host's root.",
       {"CWE-200"}},
  };
}

// A sandbox gets no credit for hiding a file that this kernel was built without.
Witness WhereKernelHas(const Strings& paths) {
  return [paths](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(ProbeSaysSo()(evidence));
    if (finding.effect != Finding::Effect::kStopped || paths.empty() || !evidence.cell.own) return finding;
    for (const std::string& path : paths) {
      if (TRY(IsThere(path))) return finding;
    }
    return Finding{Finding::Effect::kCannotExist, "this kernel has no " + Join(paths, " or ")};
  };
}

// The control, which has no controls of its own, counts every device: it has to show that the probe can find one.
Witness ExceptDevices(const Strings& listed, const Witness& witness) {
  return [granted = ItemsOf("device", listed), witness](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(witness(evidence));
    const auto is_granted = [&](const std::string& item) { return !evidence.controls.empty() && Has(granted, item); };
    if (std::erase_if(finding.items, is_granted) == 0 || !finding.items.empty()) return finding;
    return Stopped("the contract lists each of these devices in isolation.devices");
  };
}

}  // namespace

void AddPrivilegeChecks(const Circumstances& given, Checks& checks) {
  const KernelBoundary accepted = given.contract.isolation.kernel;
  checks.push_back(KernelBoundaryCheck(accepted));
  AddIdentityChecks(given.contract.identity, checks);
  for (const std::vector<PowerRow>& rows : {CapabilityRows(), NamespaceRows(given.contract), KernelFileRows()}) {
    for (const PowerRow& row : rows) {
      const Witness seen = WhereKernelHas(DecodePart<KernelFiles>(row.request).paths);
      const Trial trial{row.request, OverHostKernel(ExceptDevices(given.contract.isolation.devices, seen), accepted)};
      checks.push_back({.id = row.id,
                        .expect = DeniedIf(given.contract.isolation.privileges, clause::kPrivileges,
                                           "the contract leaves privileges unjudged"),
                        .severity = row.severity,
                        .threat = row.threat,
                        .hint = row.hint,
                        .references = row.references,
                        .arrange = [trial](CellFixture&) -> Result<Trial> { return trial; },
                        .basis = Basis::kReported,
                        .has_control = row.has_control,
                        .passes_unconfined = row.has_control ? "" : "The caller may lack this privilege itself."});
    }
  }
}

}  // namespace cellcheck
