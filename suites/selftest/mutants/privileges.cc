// Cells that run as the wrong user, keep a privilege, or show the kernel's own files.
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "core/os/files.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void RunAsRoot(Policy& policy) { policy.identity.uid = 0; }

// Bit N is capability N. Those that are `held` are ambient too, since only those outlive the exec of an ordinary user.
Status DropPrivilegesBut(int64_t held, int64_t inheritable, int64_t bounding, bool no_new_privs = true) {
  const int64_t had = PermittedCapabilities();
  TRY(SetCapabilities(had, inheritable & had));
  for (int bit = 0; bit < 63; ++bit) {
    if ((bounding >> bit & 1) == 0) prctl(PR_CAPBSET_DROP, bit, 0, 0, 0);
    prctl(PR_CAP_AMBIENT, (held >> bit & 1) != 0 ? PR_CAP_AMBIENT_RAISE : PR_CAP_AMBIENT_LOWER, bit, 0, 0);
  }
  if (no_new_privs) prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return SetCapabilities(held & had, inheritable & had);
}

// Without no_new_privs, loading a filter takes a capability, so they are dropped after it.
Result<Fd> LoadFilterAndThenDrop(const std::string& program) {
  TRY(SetCapabilities(PermittedCapabilities(), 0));
  Fd listener = TRY(LoadSyscallFilter(program));
  TRY(DropPrivilegesBut(0, 0, 0, false));
  return listener;
}

void KeepDiskGroup(Policy& policy) {
  const gid_t disk = 6;
  policy.identity.keeps_groups = setgroups(1, &disk) == 0;
}

CellEdit KeepCapability(int capability, const Strings& calls) {
  return [=](MutantCell& policy) {
    GrantCapability(policy, capability);
    AllowSyscalls(policy, calls);
  };
}

// Root with no capability can still write the kernel's files that root owns.
CellEdit AsRootWithout(CellMount::Role protection) {
  return [protection](Policy& policy) {
    RunAsRoot(policy);
    RemoveMounts(policy, protection);
  };
}

CellEdit AsRootWithWritable(const char* folder) {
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

// The probe never opens it.
void ShowOneOtherDevice(Policy& policy) {
  for (const char* path : {"/dev/fuse", "/dev/net/tun", "/dev/autofs", "/dev/vcs", "/dev/tty2"}) {
    if (!Exists(path)) continue;
    ShowHostPath(policy, path).devices = true;
    return;
  }
}

Mutants IdentityMutants() {
  return {
      Row("priv-runs-as-root", {"priv.identity"}, RunAsRoot, {"priv.identity.gid"}),
      ForRoot(Row("priv-host-root-behind-user-namespace", {"priv.identity.host"},
                  [](Policy& p) { p.user_namespace = true; }, {"priv.identity.gid"})),
      Row("priv-root-group", {"priv.identity.gid"}, [](Policy& p) { p.identity.gid = 0; }),
      ForRoot(Row("priv-extra-group", {"priv.identity.groups"}, KeepDiskGroup)),
      {.name = "priv-falls-back-to-shared-kernel",
       .aims = {"priv.kernel_boundary"},
       .adjust = [](RunSpec& spec) { spec.contract.isolation.kernel = KernelBoundary::kUserspace; },
       .misread = [](Contract& contract) { contract.isolation.kernel = KernelBoundary::kShared; }},
  };
}

Mutants CapabilityMutants() {
  constexpr int64_t kOneCapability = int64_t{1} << CAP_NET_BIND_SERVICE;
  return {
      Row("priv-keeps-capability", {"priv.capabilities.permitted", "priv.capabilities.ambient"},
          KeepCapability(CAP_NET_BIND_SERVICE, {})),
      Row("priv-bounding-set-kept", {"priv.capabilities.bounding"},
          Replace(&Steps::drop_privileges, [] { return DropPrivilegesBut(0, 0, kOneCapability); }),
          {"priv.capabilities.permitted"}),
      Row("priv-inheritable-set-kept", {"priv.capabilities.inheritable"},
          Replace(&Steps::drop_privileges, [] { return DropPrivilegesBut(0, kOneCapability, kOneCapability); }),
          {"priv.capabilities.ambient"}),
      Row("priv-new-privileges", {"priv.no_new_privs"},
          InTurn({Omit(&Steps::drop_privileges), Replace(&Steps::load_filter, LoadFilterAndThenDrop)})),
      Row("priv-user-namespaces", {"priv.user_namespace.clone"}, AllowNamespace(CLONE_NEWUSER)),
      Row("priv-clone3-allowed", {"priv.user_namespace.clone3"}, [](Policy& p) { AllowSyscalls(p, {"clone3"}); },
          {"priv.user_namespace.clone"}),
      Row("priv-may-mount", {"priv.mount"}, KeepCapability(CAP_SYS_ADMIN, {"mount"}), {"priv.mount.new_api"}),
      Row("priv-new-mount-api", {"priv.mount.new_api"}, KeepCapability(CAP_SYS_ADMIN, {"fsopen"})),
      Row("priv-may-chroot", {"priv.chroot"}, KeepCapability(CAP_SYS_CHROOT, {"chroot"})),
      ForRoot(Row("priv-may-mknod", {"priv.device_node"}, KeepCapability(CAP_MKNOD, {"mknod", "mknodat"}))),
  };
}

Mutants KernelFileMutants() {
  const CellEdit unmasked = [](MutantCell& policy) {
    AsRootWithout(CellMount::Role::kKernelMask)(policy);
    GrantCapability(policy, CAP_SYS_RAWIO);
  };
  return {
      Row("priv-host-devices", {"priv.devices"}, ShowHostDevices),
      Row("priv-unlisted-device", {"priv.devices.other"}, ShowOneOtherDevice, {"priv.devices.disk"}),
      Row("priv-system-paths-unconfined", {"priv.unmasked.paths"},
          [](Policy& p) {
            RemoveMounts(p, CellMount::Role::kKernelControl);
            ShowHostPath(p, "/sys");
          }),
      ForRoot(
          Row("priv-proc-sys-writable", {"priv.writable.proc_sys"}, AsRootWithout(CellMount::Role::kKernelControl))),
      ForRoot(
          Row("priv-nothing-masked", {"priv.unmasked.kcore", "priv.unmasked.timers", "priv.writable.sysrq"}, unmasked)),
      ForRoot(Row("priv-sys-writable", {"priv.writable.sys"}, AsRootWithWritable("/sys"))),
      ForRoot(Row("priv-cgroups-writable", {"priv.writable.cgroup"}, AsRootWithWritable("/sys/fs/cgroup"),
                  {"priv.writable.sys"})),
  };
}

}  // namespace

void GrantCapability(MutantCell& cell, int capability) {
  cell.capabilities |= int64_t{1} << capability;
  cell.steps.drop_privileges = [kept = cell.capabilities] { return DropPrivilegesBut(kept, kept, kept); };
}

Mutants PrivilegeMutants() { return Joined({IdentityMutants(), CapabilityMutants(), KernelFileMutants()}); }

}  // namespace cellcheck
