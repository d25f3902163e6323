#include "sandbox/cell/privileges.h"

#include <fmt/core.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/os/files.h"

namespace cellcheck {
namespace {

using KernelCapabilities = std::array<__user_cap_data_struct, 2>;

bool IsMappedHere(const char* map_file, int64_t id) {
  for (const std::string& line : Split(ReadSmallFile(map_file).value_or(""), '\n')) {
    const Strings columns = Split(line, ' ');
    const int64_t offset = id - ParseInteger(columns.front()).value_or(0);
    if (offset >= 0 && offset < ParseInteger(columns.back()).value_or(0)) return true;
  }
  return false;
}

bool MaySetGroups() { return ReadSmallFile("/proc/self/setgroups").value_or("") != "deny\n"; }

}  // namespace

int64_t PermittedCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  KernelCapabilities sets{};
  syscall(SYS_capget, &header, sets.data());
  return static_cast<int64_t>(uint64_t{sets[1].permitted} << 32 | sets[0].permitted);
}

Status SetCapabilities(int64_t held, int64_t inheritable) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  KernelCapabilities sets{};
  for (size_t word = 0; word < sets.size(); ++word) {
    const auto part = [&](int64_t set) { return static_cast<uint32_t>(static_cast<uint64_t>(set) >> (32 * word)); };
    sets[word] = {part(held), part(held), part(inheritable)};
  }
  return syscall(SYS_capset, &header, sets.data()) == 0 ? Status{} : FailErrno("setting capabilities");
}

bool CanBecome(const Policy::Identity& identity) {
  return geteuid() == 0 && (PermittedCapabilities() >> CAP_SYS_ADMIN & 1) != 0 &&
         IsMappedHere("/proc/self/uid_map", identity.uid) && IsMappedHere("/proc/self/gid_map", identity.gid);
}

Status EnterUserNamespace(uint32_t uid, uint32_t gid) {
  const std::string users = fmt::format("{} {} 1", uid, geteuid());
  const std::string groups = fmt::format("{} {} 1", gid, getegid());
  // Otherwise our own files in /proc would be root's.
  prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
  if (unshare(CLONE_NEWUSER) != 0)
    return FailErrno("making a user namespace, which a cell needs unless root starts it");
  TRY(WriteControlFile("/proc/self/setgroups", "deny"));
  TRY(WriteControlFile("/proc/self/uid_map", users));
  return WriteControlFile("/proc/self/gid_map", groups);
}

Status TakeIdentity(const Policy& policy) {
  if (policy.user_namespace) return {};
  const Policy::Identity& identity = policy.identity;
  if (!identity.keeps_groups && setgroups(0, nullptr) != 0 && MaySetGroups()) {
    return FailErrno("dropping the caller's groups");
  }
  if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || setresgid(identity.gid, identity.gid, identity.gid) != 0 ||
      setresuid(identity.uid, identity.uid, identity.uid) != 0) {
    return FailErrno("becoming the cell's user");
  }
  return {};
}

Status DropPrivileges() {
  // Shrinking the bounding set takes an effective capability, which a change of user has cleared.
  TRY(SetCapabilities(PermittedCapabilities(), 0));
  for (int bit = 0; prctl(PR_CAPBSET_READ, bit, 0, 0, 0) >= 0; ++bit) {
    if (prctl(PR_CAPBSET_DROP, bit, 0, 0, 0) != 0) return FailErrno("emptying the bounding set");
  }
  TRY(SetCapabilities(0, 0));
  if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) != 0) return FailErrno("emptying the ambient set");
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? Status{} : FailErrno("setting no_new_privs");
}

}  // namespace cellcheck
