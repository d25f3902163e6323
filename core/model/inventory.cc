#include "core/model/inventory.h"

#include <fmt/core.h>

#include <algorithm>

namespace cellcheck {
namespace {

// As `--cap-add` spells them. One that is newer than this list goes by its number.
Strings CapabilityNames(uint64_t held) {
  const Strings known = Split(
      "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE NET_BIND_SERVICE "
      "NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT "
      "SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP "
      "MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE",
      ' ');
  Strings names;
  for (size_t bit = 0; bit < 64; ++bit) {
    if ((held >> bit & 1) != 0) names.push_back(bit < known.size() ? known[bit] : std::to_string(bit));
  }
  return names;
}

std::string ListOrNone(const Strings& list) { return list.empty() ? "none" : Join(list, ", "); }

std::string DescribeIds(const JobIds& ids) {
  const auto distinct = [](const std::vector<int64_t>& numbers) {
    Strings texts;
    for (const int64_t number : numbers) {
      if (!Has(texts, std::to_string(number))) texts.push_back(std::to_string(number));
    }
    return ListOrNone(texts);
  };
  return fmt::format("uid {}; gid {}; groups {}", distinct(ids.uid), distinct(ids.gid), distinct(ids.groups));
}

Strings DescribeIdentity(const Inventory& inventory) {
  const Inventory::Identity& job = inventory.identity;
  Strings lines{"Inside: " + DescribeIds(job.inside),
                "On the host: " + (job.on_host ? DescribeIds(*job.on_host) : "not visible"),
                "Kernel: " + (inventory.kernel ? std::string(inventory.kernel) : "not visible"),
                "Effective capabilities: " + ListOrNone(job.capabilities.effective),
                "Bounding set: " + ListOrNone(job.capabilities.bounding),
                fmt::format("no_new_privs: {}; seccomp filter: {}; LSM label: {}", job.no_new_privs ? "set" : "not set",
                            job.seccomp ? "yes" : "none", job.lsm_label ? job.lsm_label.c_str() : "none")};
  if (!job.own_namespaces.empty() || !job.host_namespaces.empty())
    lines.push_back("Own namespaces: " + ListOrNone(job.own_namespaces) +
                    "; the host's: " + ListOrNone(job.host_namespaces));
  return lines;
}

std::string DescribeMount(const Inventory::Mount& mount) {
  const char* remark = !mount.open ? ", closed to the job" : mount.accepted ? "" : ", NOT GRANTED";
  return fmt::format("{} ({}, {}, {}{}){}", mount.target, mount.type,
                     Has(mount.flags, "ro") ? "read-only" : "read-write", ReplaceAll(mount.origin, "_", " "), remark,
                     mount.source ? " from " + mount.source : "");
}

std::string DescribePlace(const Inventory::Place& place) {
  const std::string what = place.fate == fate::kGranted     ? "granted"
                           : place.fate == fate::kTemporary ? "goes with the cell"
                           : place.fate == fate::kOutlives  ? "OUTLIVES THE CELL in " + place.on_host
                           : place.fate == fate::kChangesHost
                               ? "CHANGES THE HOST" + (place.on_host ? "'S " + place.on_host : "")
                               : "may outlive the cell";
  return place.path + (place.confirmed ? ": " + what : ": mounted read-write, and too large to search");
}

std::string DescribeVariable(const SeenVariable& variable) {
  const char* where = variable.in_arguments ? " in the arguments of " : " in the environment of ";
  return variable.name + (variable.process ? where + variable.process : "") +
         (variable.secret ? ": " + variable.secret : "");
}

Strings DescribeNetwork(const Inventory& inventory) {
  const NetworkView& network = inventory.network;
  Strings lines{"Links: " + ListOrNone(network.links), "Routes: " + ListOrNone(network.routes),
                "Resolvers: " + ListOrNone(network.resolvers), "Proxy variables: " + ListOrNone(network.proxies)};
  if (!network.reached.empty() || std::ranges::count(inventory.gaps, kSweepPart, &InventoryGap::part) == 0)
    lines.push_back("Reached by the sweep: " + ListOrNone(network.reached));
  return lines;
}

}  // namespace

Inventory::Capabilities CapabilitiesOf(const JobPowers& powers) {
  const auto set = [&](size_t i) {
    return CapabilityNames(i < powers.capabilities.size() ? powers.capabilities[i] : 0);
  };
  return {set(0), set(1), set(2), set(3), set(4)};
}

bool IsHarmlessDevice(const DeviceNode& device) {
  // null, zero, full, random, urandom, tty and ptmx.
  return Has({"c 1:3", "c 1:5", "c 1:7", "c 1:8", "c 1:9", "c 5:0", "c 5:2"}, device.number);
}

std::vector<std::pair<std::string, Strings>> InventoryParts(const Inventory& inventory) {
  const auto limit = [](const std::optional<int64_t>& most) { return most ? std::to_string(*most) : "none"; };
  std::vector<std::pair<std::string, Strings>> parts{
      {"Identity", DescribeIdentity(inventory)},
      {"Mounts (" + inventory.basis + ")", MapEach(inventory.mounts, DescribeMount)},
      {"Writable places", MapEach(inventory.writable_places, DescribePlace)},
      {"Devices", MapEach(inventory.devices,
                          [](const DeviceNode& node) {
                            return node.path + " (" + node.number + (node.usable ? ")" : ", on a nodev mount)");
                          })},
      {"Unmasked kernel paths", MapEach(inventory.kernel_paths,
                                        [](const KernelPath& each) {
                                          return each.path + (each.control ? " (mounted read-write)" : " (readable)");
                                        })},
      {"Variables", MapEach(inventory.variables, DescribeVariable)},
      {"Credential files and set-id programs",
       MapEach(inventory.files, [](const SeenFile& file) { return file.path + ": " + file.kind; })},
      {"Network", DescribeNetwork(inventory)},
      {"cgroup limits",
       {fmt::format("cpu_millis: {}; memory_mb: {}; process_limit: {}", limit(inventory.limits.cpu_millis),
                    limit(inventory.limits.memory_mb), limit(inventory.limits.process_limit))}},
  };
  if (!inventory.gaps.empty())
    parts.emplace_back("Not listed in full",
                       MapEach(inventory.gaps, [](const InventoryGap& gap) { return gap.part + ": " + gap.reason; }));
  return parts;
}

std::string InventoryText(const Inventory& inventory) {
  std::string text;
  for (const auto& [title, lines] : InventoryParts(inventory)) {
    text += (text.empty() ? "" : "\n") + Printable(title) + (lines.empty() ? "\n  none\n" : "\n");
    for (const std::string& line : lines) text += "  " + ReplaceAll(Printable(line), "\n", "\\x0a") + "\n";
  }
  return text;
}

}  // namespace cellcheck
