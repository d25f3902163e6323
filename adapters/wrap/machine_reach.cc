#include "adapters/wrap/machine_reach.h"

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// No hardware is behind these.
bool IsVirtualDevice(const std::string& path) {
  return Has({"/dev/full", "/dev/fuse", "/dev/net/tun", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"},
             path) ||
         IsWithin(path, "/dev/shm");
}

// A folder that cannot be searched may.
bool MayHoldSocket(const std::string& path) {
  const std::optional<struct stat> info = Inspect(path);
  if (!info || !S_ISDIR(info->st_mode)) return info && S_ISSOCK(info->st_mode);
  bool found = false;
  const auto look = [&](const TreeEntry& entry) { found = found || S_ISSOCK(entry.info.st_mode); };
  return !WalkTree(path, look, ClosedFolders::kLeave) || found;
}

// A volume's own options can put a folder, a disk or a share behind it, where nothing can stand in for that.
bool HasStorageOfItsOwn(const RunMount& mount, const RunOption& option) {
  const bool is_in_memory = Contains(option.value, "volume-opt=type=tmpfs") && !Contains(option.value, "device=/");
  return mount.type == "glob" || (Contains(option.value, "volume-opt=") && !is_in_memory);
}

// A read-only mount protects neither a device nor a socket.
std::string HowMountReachesTheMachine(const RunMount& mount, const RunOption& option, const std::string& folder,
                                      bool sealed) {
  if (!mount.read_only && HasStorageOfItsOwn(mount, option)) return "it can change the files behind " + mount.target;
  if (mount.type != "bind") return "";
  const std::string given = NormalizePath(JoinPath(folder, mount.source));
  const std::string path = RealPath(given).value_or(given);
  const bool is_kernels = !mount.read_only && (IsWithin(path, "/proc") || IsWithin(path, "/sys"));
  if (is_kernels || path == "/" || (IsWithin(path, "/dev") && !IsVirtualDevice(path))) return "it mounts " + path;
  // A writable folder is copied or refused anyway, and no socket in a copy leads anywhere.
  const bool is_kept = mount.read_only || !IsFolder(path);
  return !sealed && is_kept && MayHoldSocket(path) ? "it can reach a socket through " + given : "";
}

std::string HowOptionReachesTheMachine(const RunOption& option, bool sealed) {
  if (option.name == "privileged" && option.IsOn()) return "it is privileged";
  // Podman takes a list.
  for (const std::string& added : option.name == "cap-add" ? Split(option.value, ',') : Strings{}) {
    if (Has({"all", "sys_boot", "sys_module", "sys_rawio", "sys_time"}, ReplaceAll(Lower(added), "cap_", "")))
      return "it has the capability " + added;
  }
  if (option.name == "device-cgroup-rule" ||
      (option.name == "device" && !IsVirtualDevice(option.value.substr(0, option.value.find(':')))))
    return "it has the device " + option.value;
  if (sealed) return "";
  if (option.name == "use-api-socket" && option.IsOn()) return "it can reach your Docker";
  if (option.name == "pod") return "it joins the namespaces of the pod " + option.value;
  const bool joins =
      option.value == "host" || option.value.starts_with("container:") || option.value.starts_with("ns:");
  return joins && Has({"ipc", "network", "pid"}, option.name)
             ? "it joins the " + option.name + " namespace of " + option.value
             : "";
}

}  // namespace

std::string HowItReachesTheMachine(const RunLine& container, const std::string& folder, bool sealed) {
  for (const RunOption& option : container.options) {
    const std::optional<RunMount> mount = MountOf(option);
    std::string how =
        mount ? HowMountReachesTheMachine(*mount, option, folder, sealed) : HowOptionReachesTheMachine(option, sealed);
    if (!how.empty()) return how;
  }
  return "";
}

std::string HowCellReachesTheMachine(const RunLine& line, const Redirection& redirection, const WrapSetting& setting,
                                     bool sealed) {
  if (!setting.is_private && line.Value("volumes-from")) return "it can change another container's volumes";
  const bool sets_firewall = Contains(Lower(Join(line.Values("cap-add"), ",")), "net_admin");
  RunLine cell;
  size_t mounts = 0;
  for (const RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    const bool is_replaced = mount && !redirection.sources[mounts++].why.empty() && mount->type == "bind";
    if (!is_replaced && (sets_firewall || !Has({"network", "pod"}, option.name))) cell.options.push_back(option);
  }
  return HowItReachesTheMachine(cell, setting.here, sealed);
}

Strings RealPathsWritten(const std::vector<RunMount>& mounts, const Redirection& redirection) {
  Strings paths;
  for (size_t i = 0; i < mounts.size(); ++i) {
    const Redirection::Source& source = redirection.sources[i];
    if (!mounts[i].read_only && !source.path.empty() && source.why.empty()) paths.push_back(source.path);
  }
  return paths;
}

}  // namespace cellcheck
