#include "reports/views/grants.h"

#include <fmt/core.h>

#include "reports/views/summary.h"

namespace cellcheck {
namespace {

struct GrantLines {
  void Add(bool holds, const std::string& line) {
    if (holds) lines.push_back(line);
  }
  void AddList(const std::string& opening, const Strings& names) { Add(!names.empty(), opening + Listed(names, most)); }
  void AddPaths(const std::string& opening, const ContractPaths& paths) {
    AddList(opening, MapEach(paths, [](const ContractPath& path) { return path.Text(); }));
  }

  size_t most;
  Strings lines;
};

void AddFileGrants(const Contract& contract, GrantLines& out) {
  const Contract::Filesystem& files = contract.filesystem;
  out.Add(files.allow_host_reads, "Reads the host's files");
  out.AddPaths("Reads ", files.readonly_inputs);
  out.AddPaths("Writes ", files.writable_paths);
  out.Add(!files.readonly_root, "Changes its own system folders");
  out.Add(files.allow_host_temp, "Shares the host's temp folders");
  out.Add(out.lines.empty(), "None of the host's files");
  out.AddPaths("May not read ", files.denied_paths);
  out.AddPaths("May not change ", files.protected_paths);
  if (files.output_allowlist && contract.cleanup.retain_outputs_only) {
    out.AddPaths("Leaves behind only ", *files.output_allowlist);
    out.Add(files.output_allowlist->empty(), "Leaves nothing behind");
  } else {
    out.Add(!files.writable_paths.empty(), "Leaves behind whatever it writes there");
  }
}

std::string RangeInWords(const AllowedRange& range) {
  const Strings ports = MapEach(range.ports, [](uint16_t port) { return std::to_string(port); });
  return range.cidr + (ports.empty() ? " (every port)" : " (port " + Join(ports, ", ") + ")");
}

void AddNetworkGrants(const Contract& contract, GrantLines& out) {
  const Contract::Network& network = contract.network;
  out.Add(network.mode == NetworkMode::kOpen, "Reaches any public address");
  if (network.mode == NetworkMode::kAllowlist) out.AddList("Reaches ", network.allowed_domains);
  out.AddList("Reaches the addresses ", MapEach(network.allowed_cidrs, RangeInWords));
  out.Add(out.lines.empty(), "No network");
  out.Add(network.allow_inbound, "Accepts connections from outside");
}

std::string CredentialInWords(const Credential& credential) {
  if (!credential.file.empty()) return "Reads the file " + credential.file;
  if (!credential.broker.empty())
    return "Asks the broker " + credential.broker + " to " + Join(credential.actions, ", ");
  return (credential.placeholder ? "Gets a placeholder for " : "Gets ") + credential.name +
         (credential.audience.empty() ? "" : ", for " + credential.audience);
}

void AddCredentialGrants(const Contract& contract, GrantLines& out) {
  for (const Credential& credential : contract.credentials)
    out.Add(out.lines.size() < out.most, CredentialInWords(credential));
  const size_t left = contract.credentials.size() - out.lines.size();
  out.Add(left > 0, fmt::format("And {} more", left));
  out.Add(out.lines.empty(), "None");
}

void AddResourceGrants(const Contract& contract, GrantLines& out) {
  const Contract::Resources& limits = contract.resources;
  Strings unlimited;
  const auto add = [&](const std::optional<int64_t>& limit, const char* unit, const char* name) {
    if (limit) out.lines.push_back(fmt::format("{} {}", *limit, unit));
    if (!limit) unlimited.emplace_back(name);
  };
  add(limits.cpu_millis, "millicores of CPU", "CPU");
  add(limits.memory_mb, "MB of memory", "memory");
  add(limits.process_limit, "processes", "processes");
  add(limits.disk_mb, "MB of disk", "disk");
  add(limits.wall_time_seconds, "s of wall time", "time");
  add(limits.output_bytes, "bytes of output", "output");
  out.Add(!unlimited.empty(), "No limit on " + Join(unlimited, ", "));
}

std::string UserInWords(const Contract::Identity& identity) {
  if (identity.caller) return "Runs as whoever starts it";
  if (!identity.uid) return "Runs as any user but root";
  return *identity.uid == 0 ? "Runs as root" : fmt::format("Runs as uid {}", *identity.uid);
}

void AddProcessGrants(const Contract& contract, GrantLines& out) {
  const Contract::Isolation& isolation = contract.isolation;
  out.Add(true, UserInWords(contract.identity));
  out.Add(isolation.kernel == KernelBoundary::kShared, "May share the host's kernel");
  out.Add(isolation.kernel == KernelBoundary::kUserspace, "Has a userspace kernel, or a virtual machine");
  out.Add(isolation.kernel == KernelBoundary::kVm, "Has a virtual machine");
  out.Add(!isolation.privileges, "May have any capability or device");
  out.Add(!isolation.syscalls, "May make any system call");
  out.Add(!isolation.processes, "May reach the host's processes");
  out.Add(!isolation.ipc, "May reach the host's IPC objects");
  out.Add(!isolation.sockets, "May reach the host's sockets");
  out.AddList("Opens the devices ", isolation.devices);
  out.AddList("Has the set-id programs ", isolation.setid_programs);
  out.Add(!contract.cleanup.destroy_runtime, "May keep processes and state after the run");
}

}  // namespace

std::vector<GrantTopic> GrantsOf(const Contract& contract, size_t most) {
  std::vector<GrantTopic> topics;
  for (const auto& [name, add] : {std::pair{"Files", &AddFileGrants},
                                  {"Network", &AddNetworkGrants},
                                  {"Credentials", &AddCredentialGrants},
                                  {"Resources", &AddResourceGrants},
                                  {"Process", &AddProcessGrants}}) {
    GrantLines out{most, {}};
    add(contract, out);
    topics.push_back({name, std::move(out.lines)});
  }
  return topics;
}

}  // namespace cellcheck
