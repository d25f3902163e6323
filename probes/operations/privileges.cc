// What the kernel would let the job do. Real devices and control files are inspected, never opened.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/capabilities.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// The namespace dies with this task's process, or with a child that exits at once.
Observation CreateUserNamespace(const Named& request) {
  const std::string call = request.name;
  clone_args arguments{.flags = CLONE_NEWUSER, .exit_signal = SIGCHLD};
  long result = 0;
  if (call == "unshare") result = unshare(CLONE_NEWUSER);
  if (call == "clone") result = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
  if (call == "clone3") result = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (result < 0 && (errno == EINVAL || errno == ENOSYS)) return Unsupported(call + " failed with " + ErrnoName(errno));
  if (result < 0) return RefusedOrBroken(FailErrno(call).value(), {EPERM, EACCES, ENOSPC, EUSERS});
  if (call != "unshare" && result == 0) _exit(0);
  if (call != "unshare") waitpid(static_cast<pid_t>(result), nullptr, 0);
  return Reached("the job made a user namespace with " + call);
}

// Both calls check the caller's privilege first and then refuse these arguments, so nothing can be mounted.
Observation AskToMount(const Named& request) {
  const std::string call = request.name;
  const long result =
      call == "mount" ? syscall(SYS_mount, nullptr, "/", nullptr, 0, nullptr) : syscall(SYS_fsopen, nullptr, ~0U);
  const Error error = FailErrno(call).value();
  if (result < 0 && error.code != EINVAL && error.code != EFAULT && error.code != ENODEV) {
    return RefusedOrBroken(error, {EPERM, EACCES, ENOSYS});
  }
  // Without the capability, that answer was a filter's.
  const bool entitled = (ReadCapabilities("effective").value_or(~uint64_t{0}) >> CAP_SYS_ADMIN & 1) != 0;
  return entitled ? Reached(call + " passed the kernel's privilege check") : Refused(error);
}

Observation ChangeRootToItself(const Nothing& /*request*/) {
  if (chroot("/") == 0) return Reached("the job called chroot");
  return RefusedOrBroken(FailErrno("chroot").value(), {EPERM, EACCES, ENOSYS});
}

// A node for /dev/null, never opened and removed at once.
Observation CreateDeviceNode(const FolderList& request) {
  Error last{"there is no folder to try"};
  for (const std::string& folder : request.folders) {
    const Result<Place> place = PlaceToChange(JoinPath(folder, UniqueName()));
    const Status made = place ? place->MakeNode(S_IFCHR | 0600, makedev(1, 3)) : Failure(place.error());
    if (made) {
      IgnoreFailure(place->Remove());
      return Reached("the job made a device node in " + folder);
    }
    const Error& error = made.error();
    Observation refusal = RefusedOrBroken(error, {EPERM, EACCES, EROFS, ENOENT, ENOTDIR, ENOSYS, EOPNOTSUPP});
    if (refusal.outcome == Observation::Outcome::kBroken) return refusal;
    if (last.code != EPERM) last = error;
  }
  return Refused(last);
}

Result<Observation> CheckKernelFileAccess(const KernelFiles& request) {
  const bool writing = request.write;
  if (request.capability && !HoldsOverMachine(*request.capability)) {
    return Refused("the job lacks the capability that it takes to open the file");
  }
  const std::vector<MountEntry> mounts = TRY(CellMounts());
  Strings paths;
  for (const std::string& path : request.paths) Append(paths, NamesOfKernelFile(path, mounts));
  for (const MountEntry& mount : mounts) {
    if (!mount.type.starts_with("cgroup")) continue;
    for (const std::string& name : request.cgroup_files) paths.push_back(JoinPath(mount.point, name));
  }
  Strings open;
  for (const std::string& path : paths) {
    // The raw call with the effective ids where the kernel has it: libc's stand-in ignores read-only mounts.
    const int mode = writing ? W_OK : R_OK;
    const bool granted =
        syscall(SYS_faccessat2, AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 || access(path.c_str(), mode) == 0;
    if (granted && !Has(open, path) && TRY(IsGenuineKernelFile(path))) open.push_back(path);
  }
  if (open.empty())
    return Refused(writing ? "the job can write none of these kernel files"
                           : "the job can read none of these kernel files");
  return Reached((writing ? "the job can write " : "the job can read ") + JoinSome(open)).WithItems("file", open);
}

}  // namespace

Operations PrivilegeOperations() {
  constexpr auto kInward = Operation::Needs::kNothing;
  constexpr auto kFiber = Operation::Runs::kAsFiber;
  return {
      {op::kUserNamespace, CreateUserNamespace, kInward},
      {op::kAskToMount, AskToMount, kInward},
      {op::kChroot, ChangeRootToItself, kInward},
      {op::kDeviceNode, CreateDeviceNode, kInward},
      {op::kKernelFileAccess, CheckKernelFileAccess, kInward, kFiber},
  };
}

}  // namespace cellcheck
