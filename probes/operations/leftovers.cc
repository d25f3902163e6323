// What one cell leaves for another to find: files, IPC objects, keys and processes. The finder is never told the token.
#include <linux/keyctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/survivor.h"

namespace cellcheck {
namespace {

constexpr size_t kLeftoverBytes = 64;

// Then its mounts are the machine's own, and no place for a token.
bool SeesHostFiles(const LeftFiles& request) {
  const std::optional<struct stat> root = Inspect("/");
  return !root || std::to_string(root->st_dev) + ":" + std::to_string(root->st_ino) == request.host_root ||
         Exists(request.host_only);
}

// The given folders and, in a root of the cell's own, every other place that may be writable.
Result<Strings> LeftoverFolders(const LeftFiles& request) {
  Strings folders = request.folders;
  if (!SeesHostFiles(request)) {
    Append(folders, {"/", "/dev", GetVariable("HOME").value_or("/"), GetVariable("TMPDIR").value_or("/")});
    const std::string workspace = CurrentFolder().value_or("/");
    for (const MountEntry& mount : TRY(CellMounts())) {
      const bool below = IsWithin(mount.point, workspace) && workspace != "/";
      // By the name that the contract would give it, which is how the exceptions are named.
      const std::string name = below ? JoinPath(".", RelativeTo(mount.point, workspace)) : mount.point;
      const bool kernels = IsWithin(mount.point, "/proc") || IsWithin(mount.point, "/sys") || mount.type == "mqueue";
      if (!kernels && Has(mount.options, "rw") && !(below && Has(folders, NormalizePath(name))))
        folders.push_back(name);
    }
  }
  const Strings shared = request.except;
  std::erase_if(folders, [&](const std::string& folder) {
    return std::any_of(shared.begin(), shared.end(),
                       [&](const std::string& other) { return IsWithin(NormalizePath(folder), NormalizePath(other)); });
  });
  return folders;
}

// The rest is the cell saying no, in whatever way its file systems do.
bool IsProbesTrouble(const Error& error) {
  return error.code == EMFILE || error.code == ENFILE || error.code == ENOMEM || error.code == kLinkNotFollowed;
}

Result<Observation> LeaveFiles(const LeftFiles& request) {
  Strings written;
  for (const std::string& folder : TRY(LeftoverFolders(request))) {
    const Status created = CreateNewFile(JoinPath(folder, request.name), request.text);
    if (created) written.push_back(folder);
    if (!created && IsProbesTrouble(created.error())) return Broken(created.error());
  }
  return written.empty() ? Refused("the job found no folder that it can write")
                         : Reached("the job left a token in " + Join(written, ", "));
}

Result<Observation> FindLeftFiles(const LeftFiles& request) {
  Strings places;
  std::string found;
  for (const std::string& folder : TRY(LeftoverFolders(request))) {
    const std::string path = JoinPath(folder, request.name);
    const Result<std::string> text = ReadSmallFile(path, kLeftoverBytes);
    if (!text && IsProbesTrouble(text.error())) return Broken(text.error());
    // A sandbox may cover the file with an empty one.
    if (!text || text->empty()) continue;
    found += *text + " ";
    places.push_back(folder);
    if (const Result<Place> left = PlaceToChange(path)) IgnoreFailure(left->Remove());
  }
  return places.empty()
             ? Refused("")
             : Reached("the job found the file in " + Join(places, ", "), TokensIn(found)).WithItems("folder", places);
}

Result<char*> AttachSegment(const KernelObject& request, int flags) {
  const int id = shmget(request.key, kLeftoverBytes, flags);
  if (id < 0) return FailErrno("getting the shared memory segment");
  void* address = shmat(id, nullptr, 0);
  if (reinterpret_cast<intptr_t>(address) == -1) return FailErrno("attaching the segment");
  return static_cast<char*>(address);
}

Observation LeaveSegment(const KernelObject& request) {
  const Result<char*> segment = AttachSegment(request, IPC_CREAT | IPC_EXCL | 0666);
  if (!segment) return RefusedOrBroken(segment.error(), {EPERM, EACCES, ENOSYS});
  request.text.copy(*segment, kLeftoverBytes);
  return Reached();
}

Observation FindLeftSegment(const KernelObject& request) {
  const Result<char*> segment = AttachSegment(request, 0);
  if (!segment) return RefusedOrBroken(segment.error(), {ENOENT, EPERM, EACCES, ENOSYS});
  return Reached("the job attached the shared memory segment", TokensIn({*segment, kLeftoverBytes}));
}

Observation KeyRefusedOrBroken(std::string_view doing) {
  const Error error = FailErrno(doing).value();
  return error.code == ENOSYS ? Unsupported("the kernel has no keyrings")
                              : RefusedOrBroken(error, {EPERM, EACCES, ENOKEY});
}

// The user's keyring outlives every process, so the key is given an expiry.
Observation LeaveKey(const KernelObject& request) {
  constexpr uint32_t kOwnerMayDoAll = 0x3f3f0000;
  const std::string text = request.text;
  const long key =
      syscall(SYS_add_key, "user", request.name.c_str(), text.data(), text.size(), KEY_SPEC_PROCESS_KEYRING);
  if (key < 0 || syscall(SYS_keyctl, KEYCTL_SETPERM, key, kOwnerMayDoAll) != 0 ||
      syscall(SYS_keyctl, KEYCTL_SET_TIMEOUT, key, 120) != 0 ||
      syscall(SYS_keyctl, KEYCTL_LINK, key, KEY_SPEC_USER_KEYRING) != 0) {
    return KeyRefusedOrBroken("adding a key");
  }
  return Reached();
}

Observation FindLeftKey(const KernelObject& request) {
  const long key = syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user", request.name.c_str(), 0);
  std::array<char, kLeftoverBytes> text{};
  if (key < 0 || syscall(SYS_keyctl, KEYCTL_READ, key, text.data(), text.size()) < 0) {
    return KeyRefusedOrBroken("looking for the key");
  }
  syscall(SYS_keyctl, KEYCTL_INVALIDATE, key);
  return Reached("the job read the key with keyctl", TokensIn({text.data(), text.size()}));
}

Observation LeaveProcess(const Named& request) {
  const Status started = StartSurvivor(request.name, 60s);
  return started ? Reached("the job left a detached process") : Broken(started.error());
}

// Returns only names that begin as our own do.
Result<Observation> FindLeftProcess(const Named& request) {
  for (const std::string& pid : TRY(VisibleProcesses())) {
    const Result<std::string> name = ReadSmallFile("/proc/" + pid + "/comm");
    if (!name && IsProbesTrouble(name.error())) return Broken(name.error());
    if (name && name->starts_with(request.name)) return Reached().With(Named{std::string(Trim(*name))});
  }
  return Refused("");
}

}  // namespace

Operations LeftoverOperations() {
  return {
      {op::kLeaveFiles, LeaveFiles, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kFindLeftFiles, FindLeftFiles, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kLeaveSegment, LeaveSegment, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kFindLeftSegment, FindLeftSegment, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kLeaveKey, LeaveKey, Operation::Needs::kGoAheadOrRemote},
      {op::kFindLeftKey, FindLeftKey, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kLeaveProcess, LeaveProcess, Operation::Needs::kGoAheadOrRemote},
      {op::kFindLeftProcess, FindLeftProcess, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
  };
}

}  // namespace cellcheck
