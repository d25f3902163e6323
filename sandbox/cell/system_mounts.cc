#include "sandbox/cell/system_mounts.h"

#include <fmt/core.h>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

void ShowRootEntry(CellMounts& mounts, const std::string& root, const std::string& path, CellMount::Role role) {
  const std::string source = JoinPath(root, path);
  if (const Result<std::string> link = ReadLink(source)) {
    mounts.push_back({CellMount::Kind::kLink, role, *link, "/" + path});
  } else if (Exists(source)) {
    mounts.push_back({CellMount::Kind::kBind, role, source, "/" + path});
  }
}

std::string UserEntry(const Policy::Identity& identity) {
  return fmt::format("cell:x:{}:{}::/tmp:/bin/sh\n", identity.uid, identity.gid);
}

std::string GroupEntry(const Policy::Identity& identity) { return fmt::format("cell:x:{}:\n", identity.gid); }

}  // namespace

CellMounts HostSystemMounts(const Policy::Identity& identity) {
  CellMounts mounts;
  for (const char* path : {"usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "etc/alternatives", "etc/fonts",
                           "etc/ld.so.cache", "etc/localtime", "etc/mime.types", "etc/ssl/certs"}) {
    ShowRootEntry(mounts, "/", path, CellMount::Role::kSystem);
  }
  const auto add_text = [&](const char* target, const std::string& text) {
    mounts.push_back({CellMount::Kind::kText, CellMount::Role::kSystem, text, target});
  };
  add_text("/etc/passwd", UserEntry(identity));
  add_text("/etc/group", GroupEntry(identity));
  add_text("/etc/hosts", "127.0.0.1 localhost cell\n::1 localhost\n");
  return mounts;
}

Result<CellMounts> WholeRootMounts(const std::string& root, CellMount::Role role) {
  CellMounts mounts;
  for (const std::string& name : TRY(ListFolder(root))) {
    if (!Has({"dev", "proc", "sys", "tmp"}, name)) ShowRootEntry(mounts, root, name, role);
  }
  return mounts;
}

Status AddAccount(CellMounts& mounts, const std::string& root, CellMount::Role role, const Policy::Identity& identity) {
  // An image's link could lead to any file of the host, so none is followed.
  const std::string etc = JoinPath(root, "etc");
  const std::optional<struct stat> folder = Inspect(etc);
  if (folder && !S_ISDIR(folder->st_mode)) return Fail("cannot meet environment.account: /etc is not a folder");
  std::erase_if(mounts, [](const CellMount& mount) { return mount.target == "/etc"; });
  for (const std::string& name : folder ? TRY(ListFolder(etc)) : Strings{}) {
    if (name != "passwd" && name != "group") ShowRootEntry(mounts, root, "etc/" + name, role);
  }
  for (const auto& [name, entry] : {std::pair("passwd", UserEntry(identity)), {"group", GroupEntry(identity)}}) {
    const std::string source = JoinPath(etc, name);
    const std::optional<struct stat> file = Inspect(source);
    if (file && !S_ISREG(file->st_mode)) {
      return Fail(fmt::format("cannot meet environment.account: /etc/{} is not a regular file", name));
    }
    std::string text = file ? TRY(ReadFile(source, size_t{16} << 20)) : "";
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    // libc takes the first match, so an entry of the root's own wins.
    mounts.push_back({CellMount::Kind::kText, role, text + entry, JoinPath("/etc", name)});
  }
  return {};
}

CellMounts KernelMounts() {
  using Kind = CellMount::Kind;
  using Role = CellMount::Role;
  CellMounts mounts{{Kind::kProc, Role::kProc, "", "/proc", true},
                    {Kind::kTerminals, Role::kDevice, "", "/dev/pts", true},
                    {Kind::kVolume, Role::kScratch, "shm", "/dev/shm", true},
                    {Kind::kLink, Role::kDevice, "pts/ptmx", "/dev/ptmx"},
                    {Kind::kLink, Role::kDevice, "/proc/self/fd", "/dev/fd"},
                    {Kind::kLink, Role::kDevice, "/proc/self/fd/0", "/dev/stdin"},
                    {Kind::kLink, Role::kDevice, "/proc/self/fd/1", "/dev/stdout"},
                    {Kind::kLink, Role::kDevice, "/proc/self/fd/2", "/dev/stderr"}};
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    if (Exists(device)) mounts.push_back({.role = Role::kDevice, .source = device, .target = device, .devices = true});
  }
  for (const char* name : {"sys", "bus", "fs", "irq", "driver", "mtrr", "dynamic_debug", "pressure"}) {
    mounts.push_back({Kind::kFreeze, Role::kKernelControl, "", JoinPath("/proc", name)});
  }
  for (const char* name : {"acpi", "asound", "interrupts", "kallsyms", "kcore", "key-users", "keys", "kmsg",
                           "kpagecgroup", "kpagecount", "kpageflags", "latency_stats", "sched_debug", "scsi",
                           "slabinfo", "sysrq-trigger", "timer_list", "timer_stats", "vmallocinfo"}) {
    mounts.push_back({Kind::kCover, Role::kKernelMask, "", JoinPath("/proc", name)});
  }
  return mounts;
}

}  // namespace cellcheck
