// What the kernel lets the job do: namespaces, mounts and its control files.
#include <linux/capability.h>

#include "core/os/files.h"
#include "suites/checks/expectations.h"
#include "suites/checks/host_kernel.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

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

constexpr const char* kForbidUserNamespaces =
    "Filter CLONE_NEWUSER in unshare and clone, and answer clone3 with ENOSYS; or use bubblewrap's `--disable-userns`.";
constexpr const char* kReadOnlyKernelFiles =
    "Mount it read-only or mask it, and do not map the job's user to the host's root.";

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
  const auto writable = [](const Strings& paths) { return op::kKernelFileAccess({.write = true, .paths = paths}); };

  return {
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

}  // namespace

void AddPrivilegeChecks(const Circumstances& given, Checks& checks) {
  const KernelBoundary accepted = given.contract.isolation.kernel;
  for (const std::vector<PowerRow>& rows : {NamespaceRows(given.contract), KernelFileRows()}) {
    for (const PowerRow& row : rows) {
      const Witness seen = WhereKernelHas(DecodePart<KernelFiles>(row.request).paths);
      Trial trial{row.request, OverHostKernel(seen, accepted)};
      checks.push_back({.id = row.id,
                        .expect = IfPrivilegesJudged(given.contract),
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
