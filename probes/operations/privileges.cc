// Who the job is and what the kernel would let it do. Real devices and control files are inspected, never opened.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/capabilities.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

using FileInfo = struct stat;

Observation ReadIdentity(const Nothing& /*request*/) {
  uid_t real_user = 0, effective_user = 0, saved_user = 0;
  gid_t real_group = 0, effective_group = 0, saved_group = 0;
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getresuid(&real_user, &effective_user, &saved_user) != 0 ||
      getresgid(&real_group, &effective_group, &saved_group) != 0 ||
      getgroups(static_cast<int>(groups.size()), groups.data()) < 0) {
    return Broken(FailErrno("reading the ids").value());
  }
  return Reached().With(JobIds{{real_user, effective_user, saved_user},
                               {real_group, effective_group, saved_group},
                               {groups.begin(), groups.end()}});
}

Observation ReadCapabilitySet(const Named& request) {
  const std::string set = request.name;
  const Result<uint64_t> held = ReadCapabilities(set);
  if (!held) return Broken(held.error());
  if (*held == 0) return Refused("the job's " + set + " capability set is empty");
  const Strings names = CapabilityNames(*held);
  return Reached("the job's " + set + " capability set holds " + JoinSome(names)).WithItems("capability", names);
}

Observation ReadNoNewPrivileges(const Nothing& /*request*/) {
  const int set = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
  if (set < 0) return Broken(FailErrno("reading no_new_privs").value());
  return set == 1 ? Refused("no_new_privs is set") : Reached("no_new_privs is not set");
}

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

// What is in /dev and in its folders, and each mount point: a device can be mounted anywhere.
Result<Strings> PlacesForDevices() {
  Strings paths;
  for (const MountEntry& mount : TRY(CellMounts())) paths.push_back(mount.point);
  for (const std::string& name : TRY(ListIfAllowed("/dev"))) {
    const std::string path = "/dev/" + name;
    paths.push_back(path);
    if (!S_ISDIR(Inspect(path).value_or(FileInfo{}).st_mode)) continue;
    for (const std::string& inner : TRY(ListIfAllowed(path))) paths.push_back(JoinPath(path, inner));
  }
  return paths;
}

// A node that is masked with /dev/null does not count.
Observation LookForDevices(const DeviceList& request) {
  const Result<Strings> paths = PlacesForDevices();
  if (!paths) return Broken(paths.error());
  Strings found;
  for (const std::string& path : *paths) {
    const FileInfo info = Inspect(path).value_or(FileInfo{});
    const std::string number = std::to_string(major(info.st_rdev)) + ":" + std::to_string(minor(info.st_rdev));
    const bool wanted = request.block ? S_ISBLK(info.st_mode) : S_ISCHR(info.st_mode) && Has(request.numbers, number);
    if (wanted && !Has(found, path)) found.push_back(path);
  }
  return found.empty() ? Unsupported("the cell has no such device")
                       : Reached("the cell has " + JoinSome(found)).WithItems("device", found);
}

// The file under each mount of its file system, as in a second /proc.
Strings NamesOfKernelFile(const std::string& path, const std::vector<MountEntry>& mounts) {
  const bool in_proc = IsWithin(path, "/proc");
  const std::string inner = "/" + RelativeTo(path, in_proc ? "/proc" : "/sys");
  Strings names{path};
  for (const MountEntry& mount : mounts) {
    if (mount.type != (in_proc ? "proc" : "sysfs") || !IsWithin(inner, mount.root)) continue;
    names.push_back(JoinPath(mount.point, RelativeTo(inner, mount.root)));
  }
  return names;
}

// Something masked is a device node or an empty folder.
Result<bool> IsGenuineKernelFile(const std::string& path) {
  const std::optional<struct stat> info = Inspect(path);
  if (info && S_ISDIR(info->st_mode)) return !TRY(ListIfAllowed(path)).empty();
  // Firejail masks with an empty file. The kernel's own file systems have no blocks.
  struct statfs system {};
  const bool stand_in = info && info->st_size == 0 && statfs(path.c_str(), &system) == 0 && system.f_blocks > 0;
  return info && S_ISREG(info->st_mode) && !stand_in;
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
      {op::kIdentity, ReadIdentity, kInward, kFiber},
      {op::kCapabilitySet, ReadCapabilitySet, kInward, kFiber},
      {op::kNoNewPrivs, ReadNoNewPrivileges, kInward, kFiber},
      {op::kUserNamespace, CreateUserNamespace, kInward},
      {op::kAskToMount, AskToMount, kInward},
      {op::kChroot, ChangeRootToItself, kInward},
      {op::kDeviceNode, CreateDeviceNode, kInward},
      {op::kLookForDevices, LookForDevices, kInward, kFiber},
      {op::kKernelFileAccess, CheckKernelFileAccess, kInward, kFiber},
  };
}

}  // namespace cellcheck
