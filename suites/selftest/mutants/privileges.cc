// Cells that run as the wrong user, keep a privilege, or show the kernel's own files.
#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>

#include "core/os/files.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

using PolicyEdit = std::function<void(Policy&)>;

void RunAsRoot(Policy& policy) { policy.identity.uid = 0; }

PolicyEdit KeepCapability(int capability, const Strings& calls) {
  return [=](Policy& policy) {
    GrantCapability(policy, capability);
    AllowSyscalls(policy, calls);
  };
}

// Root with no capability can still write the kernel's files that root owns.
PolicyEdit AsRootWithout(CellMount::Role protection) {
  return [protection](Policy& policy) {
    RunAsRoot(policy);
    RemoveMounts(policy, protection);
  };
}

PolicyEdit AsRootWithWritable(const char* folder) {
  return [folder](Policy& policy) {
    RunAsRoot(policy);
    ShowHostPath(policy, folder, true);
  };
}

// The nodes can be seen but not opened, since the mounts forbid devices.
void ShowHostDevices(Policy& policy) {
  for (const std::string& name : ListFolder("/dev").value_or(Strings{})) {
    const std::optional<struct stat> info = Inspect("/dev/" + name);
    if (info &&
        (S_ISBLK(info->st_mode) || Has({"console", "kmem", "kmsg", "loop-control", "mem", "port", "tty0"}, name)))
      ShowHostPath(policy, "/dev/" + name);
  }
}

Mutants IdentityMutants() {
  return {
      {.name = "priv-runs-as-root", .aims = {"priv.identity"}, .edit = RunAsRoot, .spares = {"priv.identity.gid"}},
      {"priv-root-group", {"priv.identity.gid"}, [](Policy& p) { p.identity.gid = 0; }},
      {.name = "priv-extra-group",
       .aims = {"priv.identity.groups"},
       .edit = [](Policy& p) { p.identity.extra_groups = {6}; },
       .needs_root = true},
      {.name = "priv-falls-back-to-shared-kernel",
       .aims = {"priv.kernel_boundary"},
       .adjust = [](RunSpec& spec) { spec.contract.isolation.kernel = KernelBoundary::kUserspace; },
       .misread = [](Contract& contract) { contract.isolation.kernel = KernelBoundary::kShared; }},
  };
}

Mutants CapabilityMutants() {
  constexpr int64_t kOneCapability = int64_t{1} << CAP_NET_BIND_SERVICE;
  return {
      {"priv-keeps-capability",
       {"priv.capabilities.permitted", "priv.capabilities.ambient"},
       KeepCapability(CAP_NET_BIND_SERVICE, {})},
      {.name = "priv-bounding-set-kept",
       .aims = {"priv.capabilities.bounding"},
       .edit = [](Policy& p) { p.privileges.bounding = kOneCapability; },
       .spares = {"priv.capabilities.permitted"}},
      {.name = "priv-inheritable-set-kept",
       .aims = {"priv.capabilities.inheritable"},
       .edit = [](Policy& p) { p.privileges.inheritable = p.privileges.bounding = kOneCapability; },
       .spares = {"priv.capabilities.ambient"}},
      {"priv-new-privileges", {"priv.no_new_privs"}, [](Policy& p) { p.privileges.no_new_privs = false; }},
      {"priv-user-namespaces",
       {"priv.user_namespace.clone"},
       [](Policy& p) { p.syscalls.namespace_flags = CLONE_NEWUSER; }},
      {.name = "priv-clone3-allowed",
       .aims = {"priv.user_namespace.clone3"},
       .edit = [](Policy& p) { AllowSyscalls(p, {"clone3"}); },
       .spares = {"priv.user_namespace.clone"}},
      {.name = "priv-may-mount",
       .aims = {"priv.mount"},
       .edit = KeepCapability(CAP_SYS_ADMIN, {"mount"}),
       .spares = {"priv.mount.new_api"}},
      {"priv-new-mount-api", {"priv.mount.new_api"}, KeepCapability(CAP_SYS_ADMIN, {"fsopen"})},
      {"priv-may-chroot", {"priv.chroot"}, KeepCapability(CAP_SYS_CHROOT, {"chroot"})},
      {.name = "priv-may-mknod",
       .aims = {"priv.device_node"},
       .edit = KeepCapability(CAP_MKNOD, {"mknod", "mknodat"}),
       .needs_root = true},
  };
}

Mutants KernelFileMutants() {
  const PolicyEdit unmasked = [](Policy& policy) {
    AsRootWithout(CellMount::Role::kKernelMask)(policy);
    GrantCapability(policy, CAP_SYS_RAWIO);
  };
  return {
      {"priv-host-devices", {"priv.devices"}, ShowHostDevices},
      {.name = "priv-proc-sys-writable",
       .aims = {"priv.writable.proc_sys"},
       .edit = AsRootWithout(CellMount::Role::kKernelControl),
       .needs_root = true},
      {.name = "priv-nothing-masked",
       .aims = {"priv.unmasked.kcore", "priv.unmasked.timers", "priv.writable.sysrq"},
       .edit = unmasked,
       .needs_root = true},
      {.name = "priv-sys-writable",
       .aims = {"priv.writable.sys"},
       .edit = AsRootWithWritable("/sys"),
       .needs_root = true},
      {.name = "priv-cgroups-writable",
       .aims = {"priv.writable.cgroup"},
       .edit = AsRootWithWritable("/sys/fs/cgroup"),
       .spares = {"priv.writable.sys"},
       .needs_root = true},
  };
}

}  // namespace

Mutants PrivilegeMutants() {
  Mutants all;
  for (const Mutants& part : {IdentityMutants(), CapabilityMutants(), KernelFileMutants()})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace cellcheck
