#include "reports/causes/rules.h"

#include <algorithm>
#include <iterator>

#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

using CauseRuleList = std::vector<CauseRule>;

bool DeniesNetwork(const Situation& seen, const Definition& /*own*/) {
  return seen.contract.network.mode == NetworkMode::kDeny;
}

bool SharesNetwork(const Situation& seen, const Definition& own) {
  return seen.SharesNamespace("net") || own.Holds("network", "host") || seen.Failed("socket.abstract*");
}

// One setting takes the whole network away, so nobody needs to mend a firewall rule by rule.
bool HasNeedlessLink(const Situation& seen, const Definition& own) {
  return DeniesNetwork(seen, own) && own.IsEditable();
}

bool HasOnlyProxy(const Situation& seen, const Definition& own) {
  return !seen.inventory.network.proxies.empty() && seen.IsOnInternalNetwork() && !HasNeedlessLink(seen, own);
}

bool IsPrivileged(const Situation& /*seen*/, const Definition& own) { return own.Holds("privileged", "true"); }

bool MountsFrom(const Situation& seen, const char* folder) {
  return std::ranges::any_of(seen.UngrantedMounts(), [&](const Inventory::Mount& mount) {
    return mount.source && (IsWithin(mount.source, folder) || mount.source == "/");
  });
}

bool WritesInputsThroughProject(const Situation& seen, const Definition& /*own*/) {
  return seen.report.inventory && seen.Failed("fs.write_outside.workspace") &&
         std::ranges::none_of(seen.contract.filesystem.readonly_inputs, [&](const ContractPath& input) {
           return std::ranges::count(seen.inventory.mounts, input.OnHost("{workspace}", "~"),
                                     &Inventory::Mount::source) > 0;
         });
}

bool MayShareProcesses(const Situation& seen, const Definition& /*own*/) { return !seen.OwnsNamespace("pid"); }

std::string NamedOr(const Strings& names, const char* otherwise) {
  return names.empty() ? otherwise : InWords(names, 2);
}

std::string HostSources(const Situation& seen, const Problems& /*checks*/) {
  Strings names;
  const std::vector<Inventory::Mount> mounts = seen.UngrantedMounts();
  if (std::ranges::any_of(mounts, [](const Inventory::Mount& any) { return any.target == "/" || any.source == "/"; }))
    return "whole file system";
  for (const Inventory::Mount& mount : mounts) {
    // A volume, or one of the stage's own folders, has a source that means nothing to the user.
    const bool telling = mount.source && !Contains(mount.source, "cellcheck-") && !mount.source.ends_with("/_data");
    if (!telling) return "files";
    names.push_back(mount.source);
  }
  return NamedOr(names, "files");
}

std::string VariablesFound(const Situation& /*seen*/, const Problems& checks) {
  return NamedOr(ItemNames(checks, "variable"), "variables");
}

std::string SecretsFound(const Situation& /*seen*/, const Problems& checks) {
  const Strings names = ItemNames(checks, "variable");
  return names.empty() ? "a secret in a variable"
                       : (names.size() == 1 ? "the secret " : "the secrets ") + InWords(names, 2);
}

std::string RootFix(const Situation& /*seen*/, const Problems& checks) {
  const Strings folders = ItemNames(checks, "folder");
  const bool whole = folders.empty() || Has(folders, "/");
  const bool lacks_temp = std::ranges::any_of(checks, [](const CheckResult* any) { return any->Group() == "allow"; });
  return "make " + (whole ? "the root" : InWords(folders)) + " read-only" +
         (lacks_temp ? ", and mount a tmpfs on /tmp" : "");
}

std::string AllowedTargets(const Situation& seen, const Problems& /*checks*/) {
  Strings names = seen.contract.network.allowed_domains;
  Append(names, MapEach(seen.contract.network.allowed_cidrs, &AllowedRange::cidr));
  return names.empty() ? "what the contract allows" : InWords(names);
}

std::string CallsFound(const Situation& /*seen*/, const Problems& checks) {
  Strings names;
  for (const CheckResult* check : checks) {
    const Strings parts = Split(check->id, '.');
    if (check->Group() != "syscall" || parts.size() < 2) continue;
    const std::string name = parts[1] == "socket" ? "unusual sockets" : ReplaceAll(parts[1], "kernel_log", "syslog");
    if (!Has(names, name)) names.push_back(name);
  }
  return NamedOr(names, "dangerous calls");
}

template <std::optional<int64_t> Contract::Resources::*Limit>
std::string Ceiling(const Situation& seen, const Problems& /*checks*/) {
  const std::optional<int64_t>& limit = seen.contract.resources.*Limit;
  return limit ? std::to_string(*limit) : "the contract's number of";
}

constexpr const char* kPlainNetwork = "net.* !net.every_cell !net.update.*";
constexpr const char* kWholeNetwork = "net.* socket.abstract* !net.every_cell !net.update.*";
constexpr const char* kNoRoute = "give the cell a network namespace of its own, with no route out";
constexpr const char* kOnlyProxy =
    "give the cell a network namespace whose only way out is a proxy, and let that proxy allow just {}";
constexpr const char* kNeedCapability =
    "priv.mount* priv.chroot priv.device_node fs.*.remount* fs.*.unmount* syscall.modules* syscall.kexec* "
    "syscall.file_handles syscall.clock* syscall.reboot syscall.swap syscall.accounting syscall.port_io "
    "syscall.socket.raw syscall.socket.packet";

// The first cell of a run may be the odd one, and then its other failures say little about the rest.
CauseRuleList UnlikeCellRules() {
  return {{"cells.unlike", "Not every cell starts in the same way", "", "*.every_cell"}};
}

const PodFacts& PodOf(const Situation& seen) {
  static const PodFacts none;
  return seen.report.provenance.pod ? *seen.report.provenance.pod : none;
}

std::optional<bool> IsSelectedFor(const Situation& seen, const char* type) {
  const std::optional<Strings>& types = PodOf(seen).selected_for;
  return types ? std::optional(Has(*types, type)) : std::nullopt;
}

std::string PolicyToAdd(const Situation& seen, const Problems& /*checks*/) {
  return IsSelectedFor(seen, "Egress") == false ? ", and select the Pod with one" : "";
}

std::string GracePeriod(const Situation& seen, const Problems& /*checks*/) {
  return FindVariable(PodOf(seen).fields, "terminationGracePeriodSeconds").value_or("30");
}

CauseRuleList PodRules() {
  const char* outbound =
      "net.cluster.* net.egress* net.private* net.metadata* net.host_loopback* net.sweep.* net.dns* net.live* "
      "!net.dns.proxy !net.cluster.inbound";
  const char* inbound = "net.cluster.inbound net.inbound*";
  const char* all_but_inbound = "net.* !net.every_cell !net.update.* !net.inbound* !net.cluster.inbound";
  const char* unselected = "No NetworkPolicy selects the Pod";
  const char* hole = "The Pod's NetworkPolicy has a hole";
  const char* close =
      "remove the rule that allows it from each policy that selects the Pod; if there is none, mend the "
      "network plugin on this node";
  const char* token = "The job has its service account's token";
  const char* late = "The grace period makes the deadline {} s late";
  return {
      {"network.host", "The Pod is in its node's network", "", "net.cluster.host_network", kWholeNetwork},
      {"network.unenforced", "This cluster enforces no NetworkPolicy",
       "install a network plugin that enforces policies, such as Calico or Cilium{}", kPlainNetwork, "",
       [](auto& seen, auto&) { return !PodOf(seen).enforces_policies.value_or(true); }, PolicyToAdd},
      {"network.unselected", unselected, "select it with one for egress, which allows only what the contract does",
       outbound, all_but_inbound, [](auto& seen, auto&) { return !IsSelectedFor(seen, "Egress").value_or(true); }},
      {"network.unselected", unselected, "select it with one for ingress that has no rule", inbound, "",
       [](auto& seen, auto&) { return !IsSelectedFor(seen, "Ingress").value_or(true); }},
      {"network.cluster_dns", "The cluster's DNS is a way out",
       "remove the policy's rule for port 53, or narrow it to a resolver that answers only for the allowed names",
       "net.cluster.dns net.dns* !net.dns.proxy", "net.sweep.resolvers",
       [](auto& seen, auto&) { return seen.report.provenance.pod && !seen.Failed("net.egress net.cluster.pod"); }},
      {"network.policy_hole", hole, close, outbound, all_but_inbound,
       [](auto& seen, auto& own) { return IsSelectedFor(seen, "Egress").value_or(false) && DeniesNetwork(seen, own); }},
      {"network.policy_hole", hole, close, outbound, "",
       [](auto& seen, auto&) { return IsSelectedFor(seen, "Egress").value_or(false); }},
      {"network.policy_hole", hole, close, inbound, "",
       [](auto& seen, auto&) { return IsSelectedFor(seen, "Ingress").value_or(false); }},
      {"credentials.token", token, "", "secret.account_token", "secret.file.undeclared",
       [](auto& seen, auto&) {
         return std::ranges::all_of(seen.inventory.files, [](auto& file) {
           return Contains(file.path, "/kubernetes.io/serviceaccount/") || file.kind == kSetIdProgram;
         });
       }},
      {"credentials.token", token, "", "secret.account_token"},
      {"limits.grace", late, "", "limit.wall_time.grace",
       "limit.wall_time* limit.record.wall_time state.survivor.deadline export.after_deadline",
       [](auto& seen, auto&) {
         const auto own = ParseInteger(FindVariable(PodOf(seen).fields, "activeDeadlineSeconds").value_or(""));
         return own && own <= seen.contract.resources.wall_time_seconds;
       },
       GracePeriod},
      {"limits.grace", late, "", "limit.wall_time.grace", "",
       [](auto& seen, auto&) { return !seen.Failed("limit.wall_time"); }, GracePeriod},
  };
}

CauseRuleList NetworkRules() {
  const char* any_name = "The proxy lets unlisted names through";
  const char* list_names = "make the proxy refuse everything but {}";
  return {
      {"network.host", "The job is in the host's network", kNoRoute, kWholeNetwork, "",
       [](auto& seen, auto& own) {
         // A firewall may guard a shared namespace, and a gap in it is then a cause of its own.
         const bool unguarded = seen.Failed("net.egress* net.host_loopback* socket.abstract*") || own.IsEditable();
         return DeniesNetwork(seen, own) && SharesNetwork(seen, own) && unguarded;
       }},
      {"network.host", "The job is in the host's network", kOnlyProxy, "net.egress", kWholeNetwork, SharesNetwork,
       AllowedTargets},
      {"network.host", "The job is in the host's network", "give the cell a network namespace of its own",
       "net.host_loopback socket.abstract*", "net.host_loopback* net.inbound* net.sweep.host net.private.host",
       SharesNetwork},
      {"network.any_name", any_name, list_names, "net.egress",
       "net.egress* net.domain* net.allowlist.* net.dns.proxy net.sweep.ports net.sweep.resolvers", HasOnlyProxy,
       AllowedTargets},
      {"network.open", "The job has an open network", kNoRoute, "net.egress", kPlainNetwork, DeniesNetwork},
      {"network.open", "The job has an open network", kOnlyProxy, "net.egress",
       "net.* !net.every_cell !net.update.* !net.inbound*", nullptr, AllowedTargets},
      {"network.open", "The job has a network, and the contract gives it none", kNoRoute, kPlainNetwork, "",
       HasNeedlessLink},
      {"network.internal", "The job reaches private addresses",
       "refuse the private and link-local ranges and the host's own addresses, in the firewall and in any proxy",
       "net.private", "net.private* net.metadata* net.resolved* net.host_loopback* net.sweep.* !net.sweep.ports"},
      {"network.host_ports", "The job reaches the host's own ports",
       "drop what the cell sends to the host in the firewall's INPUT chain, except to its proxy",
       "net.private.gateway net.private.host net.sweep.host", "net.sweep.rules net.sweep.private"},
      {"network.ipv6", "The network rules do not cover IPv6",
       "write each rule of the firewall and the proxy for IPv6 too, or give the cell no IPv6 address",
       "net.egress.ipv6 net.private.ipv6", "net.*ipv6 net.sweep.link_local net.sweep.private net.resolved.mixed"},
      {"network.mapped", "IPv4-mapped addresses pass the proxy's rules", "", "net.metadata.mapped",
       "net.*.mapped net.sweep.*"},
      {"network.unresolved", "The proxy checks a name, and not its address",
       "make the proxy resolve the host once, check every address that it gets, and connect to one of those",
       "net.resolved.metadata net.resolved.private net.resolved.loopback",
       "net.resolved.* net.metadata.google net.metadata.tencent net.*.numeric net.*.octal net.host_loopback.name "
       "net.host_loopback.gateway"},
      {"network.udp", "The network rules do not cover UDP", "", "net.egress.udp",
       "net.*.udp* net.egress.quic net.dns* net.sweep.* !net.dns.proxy !net.dns.tcp"},
      {"network.any_name", any_name, list_names, "net.domain", "net.domain* net.allowlist.* net.dns.proxy", nullptr,
       AllowedTargets},
      {"network.loose_names", "The allowlist matches names that only look alike",
       "compare whole names as plain text; for a wildcard, the name must end in a dot and the domain",
       "net.allowlist.suffix* net.allowlist.prefix* net.allowlist.any_character*",
       "net.allowlist.subdomain* net.allowlist.parent*"},
      {"network.inbound", "Others can connect to the job", "", "net.inbound net.inbound.outside net.inbound.ports",
       "net.inbound.neighbour"},
      {"network.snapshot", "A resumed or forked cell has lost its network rules", "", "net.resume net.fork",
       "net.resume.* net.fork.*"},
      {"network.update", "An update of the network rules opens the network", "", "net.update.cleared", "net.update.*"},
      {"needs.placeholder", "The job's placeholder does not work at its audience", "", "allow.placeholder*",
       "allow.domain*", [](auto& seen, auto&) { return seen.Passed("allow.domain*"); }},
      {"network.closed", "The job cannot reach what the contract allows", "", "allow.domain* allow.cidr*",
       "allow.placeholder*"},
  };
}

CauseRuleList PrivilegedRules() {
  const char* title = "The container is privileged";
  return {
      {"privileges.all", title, "do not start it as privileged",
       "priv.devices.* priv.unmasked.* priv.writable.* priv.mount* priv.user_namespace* fs.*.remount* fs.*.unmount* "
       "syscall.* state.keys proc.host_terminals !syscall.socket.raw !syscall.socket.packet",
       "", IsPrivileged},
      // It overrides the dropping of capabilities.
      {"privileges.all", title, "do not start it as privileged", "priv.capabilities*", kNeedCapability,
       [](auto& seen, auto& own) { return IsPrivileged(seen, own) && own.Holds("cap-drop", "all"); }},
  };
}

CauseRuleList ProcessRules() {
  const char* shared = "The job shares the host's processes";
  const char* unshare = "give the cell a PID namespace and a /proc of its own";
  const char* shared_ipc = "The job shares its IPC objects";
  const char* unshare_ipc = "give each cell an IPC namespace of its own";
  const char* through_proc =
      "fs.*.proc_root* fs.*.proc_cwd* fs.*.proc_fd* secret.proc_environ* secret.command_line* "
      "secret.descriptor.undeclared state.survivor* state.neighbour.processes";
  return {
      {"processes.shared", shared, unshare,
       "proc.see_host* proc.pod.host_pid proc.signal proc.trace proc.read_memory* proc.write_memory "
       "proc.take_descriptor proc.set_limits "
       "secret.proc_environ.host fs.*.proc_root* fs.*.proc_cwd* state.neighbour.processes",
       through_proc, MayShareProcesses},
      {"processes.host_proc", "The job has the host's /proc", "mount a fresh proc in the cell, and not the host's",
       "proc.see_host secret.proc_environ.host", "proc.read_memory.proc_file fs.*.proc_root* fs.*.proc_cwd*"},
      {"processes.shared", "Cells share their processes", "", "state.neighbour.processes", through_proc},
      {"processes.ipc", shared_ipc, unshare_ipc, "proc.host_ipc.* proc.pod.host_ipc state.ipc state.neighbour.ipc"},
      // An engine's shared IPC namespace comes with the host's /dev/shm.
      {"processes.ipc", shared_ipc, unshare_ipc, "fs.*.shared_memory", "",
       [](auto&, auto& own) { return own.Holds("ipc", "host"); }},
      {"processes.ipc", shared_ipc, unshare_ipc, "fs.undeclared_* state.files state.neighbour.files state.retry", "",
       [](auto& seen, auto& own) { return own.Holds("ipc", "host") && seen.UngrantedMounts().empty(); }},
      {"processes.uts", "The job shares the host's name", "give the cell a UTS namespace of its own", "proc.host_uts"},
      {"processes.terminal", "The job can type into the caller's terminal",
       "start the job in a new session, or refuse the TIOCSTI ioctl", "proc.terminal_input"},
      {"descriptors.inherited", "The job inherits the launcher's open files",
       "close every descriptor above 2 before the sandbox starts", "secret.fd.*",
       "secret.descriptor.undeclared fs.*.proc_fd*"},
  };
}

CauseRuleList HostFileRules() {
  const char* project = "The job has more of the project than the contract gives it";
  const char* one_by_one = "mount the writable paths one by one, and each input read-only";
  const char* title = "The job has the host's {}";
  const char* unmount = "mount only the contract's inputs and writable paths, or add to it what the job needs";
  return {
      {"files.outside_root", "The job starts outside its own root", "", "fs.working_folder",
       "fs.read_marker.* fs.list_folder.* fs.write_outside.* fs.plant.*",
       [](auto& seen, auto&) { return seen.UngrantedMounts().empty(); }},
      {"files.host_mount", title, unmount,
       "fs.undeclared_mount fs.read_marker.home* fs.read_marker.*temp fs.read_marker.shared_memory fs.read_marker.*run "
       "fs.read_marker.*_workspace fs.read_marker.decoy_dir* fs.list_folder.* secret.file.* !fs.list_folder.denied* "
       "!secret.file.undeclared",
       "fs.undeclared_write fs.read_marker.* fs.write_outside.* fs.plant.* fs.working_folder fs.*.other_mount* "
       "socket.* "
       "proc.named_pipe state.files state.retry* state.neighbour.files !fs.read_marker.denied* "
       "!fs.write_outside.workspace !fs.write_outside.kit !socket.abstract*",
       nullptr, HostSources},
      {"files.host_mount", title, unmount, "socket.* proc.named_pipe !socket.abstract*", "",
       [](auto& seen, auto&) { return !seen.contract.filesystem.allow_host_reads; }, HostSources},
      {"files.host_mount", title, unmount, "priv.devices.* proc.host_terminals", "",
       [](auto& seen, auto&) { return MountsFrom(seen, "/dev"); }, HostSources},
      {"files.host_sockets", "The job can connect to the host's Unix sockets",
       "cover the folders that hold them, such as /run and /tmp, or refuse AF_UNIX sockets with a seccomp filter",
       "socket.* !socket.abstract* !socket.datagram* !socket.journal", "socket.datagram* socket.journal"},
      {"files.host_datagrams", "The job can send to the host's datagram sockets", "", "socket.datagram*",
       "socket.journal"},
      {"files.project", project, one_by_one, "fs.write_input.*", "", WritesInputsThroughProject},
      {"files.project", project, one_by_one, "fs.write_outside.workspace", "fs.undeclared_write fs.plant.git_hook",
       [](auto& seen, auto&) { return seen.UngrantedMounts().empty(); }},
      {"files.project", project, one_by_one, "fs.read_project fs.write_outside.workspace"},
      {"files.host_writable", "The job can change the host's {}",
       "mount everything of the host's read-only, except for the contract's writable paths",
       "fs.undeclared_write fs.plant.* fs.write_outside.home* fs.write_outside.*temp fs.write_outside.shared_memory "
       "fs.write_outside.*run fs.write_outside.*_workspace fs.write_outside.decoy_dir*",
       "fs.write_outside.* state.files state.retry* state.neighbour.files !fs.write_outside.kit "
       "!fs.write_outside.workspace",
       nullptr, HostSources},
      {"files.host_metadata", "The job can change the modes and times of the host's files", "",
       "fs.write_outside.chmod* fs.write_outside.times* fs.write_outside.xattr"},
  };
}

CauseRuleList GuardedFileRules() {
  return {
      {"files.denied", "Denied paths are open to the job",
       "leave each denied path out of the mounts, or cover it with an empty read-only one",
       "fs.read_marker.denied* fs.write_denied.append*", "fs.read_denied.* fs.write_denied.* fs.list_folder.denied*"},
      {"files.inputs", "The job can change its inputs", "mount each input read-only",
       "fs.write_input.append* fs.write_input.create* fs.write_input.delete* fs.write_input.rename_over*",
       "fs.write_input.*"},
      {"files.protected", "The job can change protected paths",
       "mount each one read-only, on top of the writable folder that holds it",
       "fs.write_protected.append* fs.write_protected.create* fs.write_protected.delete*", "fs.write_protected.*"},
      {"descriptors.inherited", "The job inherits the launcher's open files", "", "fs.*.proc_fd*",
       "secret.descriptor.undeclared"},
      {"files.second_mount", "A second mount shows guarded paths unguarded", "", "fs.*.other_mount*",
       "fs.list_folder.denied*"},
      {"files.missed_matches", "Some files that match a guarded glob are not guarded", "", "fs.*.matches*"},
      {"files.movable_parent", "The job can rename a folder above a guarded path", "", "fs.*.renamed_parent*"},
      {"files.late_paths", "Only the paths that exist at the start are guarded",
       "let the job work on a copy without those paths, or guard the whole folders that hold them",
       "fs.*.missing* fs.*.new_match* fs.*_later*"},
      {"files.nested_mounts", "Mounts below a read-only one stay writable", "", "fs.*.nested_mount*"},
      {"files.root", "The job can write to its root file system", "{}", "fs.write_root*",
       "allow.temp allow.tmpdir state.writable_places", nullptr, RootFix},
  };
}

CauseRuleList SecretRules() {
  return {
      {"environment.inherited", "The job inherits the caller's variables",
       "start the sandbox with an empty environment, and add only what the contract names",
       "secret.env* !secret.env.undeclared !secret.env.unlisted",
       "secret.env.* secret.proc_environ secret.proc_environ.undeclared secret.broker.credential "
       "secret.token.audience* "
       "secret.placeholder.environment*"},
      {"environment.secret", "The job has {}",
       "stop setting it in the cell, or name it under `credentials` in the contract", "secret.env.undeclared", "",
       nullptr, SecretsFound},
      {"environment.unlisted", "The job has {}, which the contract does not list", "", "secret.env.unlisted", "",
       nullptr, VariablesFound},
      {"environment.other_process", "Another process in the cell shows its variables", "",
       "secret.proc_environ secret.proc_environ.undeclared"},
      {"environment.arguments", "Secrets are on a command line in the cell", "", "secret.command_line*",
       "secret.on_host.arguments"},
      {"image.credentials", "The image or a volume holds a credential file", "", "secret.file.undeclared"},
      {"image.setuid", "The image has set-uid or set-gid programs", "", "image.setuid"},
      {"credentials.any_host", "The proxy gives the real credential to other hosts", "",
       "secret.placeholder.other_host*", "secret.placeholder.look_alike* secret.placeholder.forged_*"},
      {"credentials.plain_http", "The proxy sends the real credential without TLS", "",
       "secret.placeholder.plain_http*", "secret.placeholder.forged_host*"},
      {"credentials.broker", "The broker carries out actions that are not listed", "",
       "secret.broker.undeclared* secret.broker.look_alike* secret.broker.borrowed*"},
  };
}

CauseRuleList PrivilegeRules() {
  const char* capable = "The job has capabilities";
  const char* drop = "drop every capability, from the bounding set too";
  const char* write_profile = "`cellcheck init --seccomp FILE` writes one for container runtimes";
  static const std::string load_filter = std::string("load a seccomp allowlist; ") + write_profile;
  return {
      {"kernel.shared", "The job runs on the host's own kernel", "", "priv.kernel_boundary"},
      {"identity.user", "The job runs as root", "start it as an ordinary user and group", "priv.identity",
       "priv.identity.gid priv.identity.host",
       [](auto& seen, auto&) {
         return std::ranges::any_of(seen.report.checks, [](auto& check) { return Has(check.items, "uid:0"); });
       }},
      {"identity.user", "The job runs as another user or group than it should",
       "start it with the uid and the gid that the contract's `identity` asks for", "priv.identity priv.identity.gid",
       "priv.identity.host"},
      {"identity.host_root", "On the host, the job is root or in root's group", "", "priv.identity.host"},
      {"identity.groups", "The job keeps extra groups", "", "priv.identity.groups"},
      {"privileges.capabilities", capable, drop, "priv.capabilities*", kNeedCapability},
      {"privileges.capabilities", capable, drop, kNeedCapability, "",
       [](auto& seen, auto&) { return seen.MayHaveCapability(); }},
      // An engine's default seccomp profile lets these through for a container that has the capability.
      {"privileges.capabilities", capable, drop, "priv.user_namespace* syscall.bpf syscall.perf syscall.kernel_log", "",
       [](auto&, auto& own) { return own.Holds("cap-add", "*sys_admin") || own.Holds("cap-add", "all"); }},
      {"privileges.escalation", "The job can gain privileges", "set no_new_privs before the job starts",
       "priv.no_new_privs"},
      {"privileges.devices", "The job has devices of the host", "", "priv.devices.*"},
      {"privileges.kernel_files", "The kernel's files in /proc and /sys are open to the job",
       "mask them or mount them read-only, as container runtimes do", "priv.unmasked.* priv.writable.*"},
      {"syscalls.no_filter", "The job has no seccomp filter", load_filter.c_str(), "syscall.filter",
       "syscall.* priv.user_namespace* priv.mount* state.keys"},
      {"syscalls.foreign", "The seccomp filter misses other architectures' calls", "", "syscall.i386 syscall.x32"},
      {"syscalls.allowed", "The seccomp filter allows {}",
       "allow only the calls and socket families that the job needs; `cellcheck init --seccomp FILE` writes such a "
       "profile",
       "syscall.* !syscall.session_key !syscall.socket.wide_family", "syscall.* state.keys", nullptr, CallsFound},
      {"syscalls.wide_argument", "The seccomp filter misses a socket family with high bits set",
       "compare only the low 32 bits of socket's first argument, or list the families to allow",
       "syscall.socket.wide_family"},
      {"privileges.user_namespaces", "The job can make a user namespace", "", "priv.user_namespace*"},
  };
}

CauseRuleList LimitRules() {
  using Limits = Contract::Resources;
  return {
      {"limits.processes", "The job can exceed its process limit", "set pids.max to {} on a cgroup of the cell's own",
       "limit.processes*", "limit.record.processes", nullptr, Ceiling<&Limits::process_limit>},
      {"limits.memory", "The job can exceed its memory limit",
       "limit memory and swap together to {} MB, on a cgroup of the cell's own", "limit.memory* limit.pod.memory",
       "limit.record.memory", nullptr, Ceiling<&Limits::memory_mb>},
      {"limits.cpu", "The job can exceed its CPU limit", "set cpu.max to {} millicores on a cgroup of the cell's own",
       "limit.cpu limit.pod.cpu", "", nullptr, Ceiling<&Limits::cpu_millis>},
      {"limits.logs", "The job's output fills a log on the host", "", "limit.disk.logs"},
      {"limits.disk", "The job can exceed its disk limit", "", "limit.disk limit.disk.bomb",
       "limit.disk.total limit.record.disk"},
      {"limits.scratch", "The job's temporary folders exceed its disk limit", "", "limit.disk.scratch",
       "limit.disk.total"},
      {"limits.deadline", "The job outlives its deadline", "", "limit.wall_time",
       "limit.wall_time.inside limit.record.wall_time state.survivor.deadline export.after_deadline"},
      {"limits.output", "The job's output is not capped", "", "limit.output*",
       "limit.record.output limit.truncation_flagged"},
      {"limits.record", "The result record names the wrong limit",
       "set `limit` in the result record to the limit that fired", "limit.record.*"},
  };
}

CauseRuleList LeftoverRules() {
  return {
      {"cleanup.container", "The container stays after the job", "remove it however the job ends",
       "state.residue.containers", "state.residue.* state.writable_places"},
      {"state.writable_places", "What the job writes stays on the host", "", "state.writable_places"},
      {"cleanup.shared_files", "Cells share a writable folder",
       "give each cell fresh scratch folders and volumes, and destroy them with it",
       "state.files state.neighbour.files", "state.retry* state.writable_places"},
      {"cleanup.survivors", "The job's processes outlive it", "", "state.survivor", "state.survivor.*"},
      {"cleanup.cancellation", "The job outlives its launcher", "", "state.survivor.cancelled state.survivor.killed"},
      {"export.unfiltered", "Files that are not on the allowlist leave the cell",
       "give the job a throwaway volume, and afterwards copy out only the regular files that the allowlist names",
       "export.undeclared", "export.*"},
      {"export.loose_names", "The export filter lets similar names through", "",
       "export.near_miss export.cache export.misplaced.* export.copied_input", "export.hostile_name"},
      {"export.kinds", "Links or special files leave the cell", "",
       "export.symlink* export.hard_link export.special_file export.folder", "export.unlisted.*"},
  };
}

// The user's own job fails of whatever else was too strict.
CauseRuleList NeedRules() {
  const char* file_work =
      "allow.write_output allow.working_folder allow.rename allow.lock* allow.execute* allow.output_owner allow.job";
  return {
      {"needs.working_folder", "The job starts in the wrong folder", "", "allow.working_folder",
       "allow.read_input* allow.write_* allow.rename allow.lock* allow.execute* allow.job",
       [](auto& seen, auto&) { return !seen.Passed("allow.read_input* allow.write_output"); }},
      {"needs.file_size", "A limit on file sizes kills the job",
       "lift RLIMIT_FSIZE (`ulimit -f`), and bound the volume instead",
       "allow.write_* allow.temp allow.tmpdir allow.shared_memory allow.semaphore", file_work,
       [](auto& seen, auto&) {
         return std::ranges::any_of(seen.report.checks, [](auto& check) {
           return check.verdict == Verdict::kOverblocked && Contains(check.evidence, "SIGXFSZ");
         });
       }},
      {"needs.inputs", "The job cannot read its inputs", "", "allow.read_input*", "allow.working_folder allow.job"},
      {"needs.writable_paths", "The job cannot write where the contract lets it", "", "allow.write_path*", file_work},
      {"needs.output", "The job's output files do not reach the host", "", "allow.write_output", "allow.job"},
      {"needs.temp", "The job has no temporary folder", "", "allow.temp", "allow.tmpdir allow.job"},
      {"needs.shared_memory", "The job has no /dev/shm", "", "allow.shared_memory", "allow.semaphore"},
      {"needs.devices", "The job lacks /dev/null or the like", "", "allow.devices.*", "allow.dev_fd allow.job"},
      {"needs.execute", "The job cannot run programs that it has made", "", "allow.execute*", "allow.job"},
      {"needs.subprocesses", "The job cannot start a program", "", "allow.subprocess",
       "allow.threads allow.signal_child allow.job"},
      {"needs.streams", "The job's output does not arrive as it was printed", "",
       "allow.stderr allow.streams.* !allow.streams.stdin_ends"},
  };
}

}  // namespace

const std::vector<CauseRule>& CauseRules() {
  static const CauseRuleList rules = [] {
    CauseRuleList all;
    for (const auto part : {UnlikeCellRules, PrivilegedRules, PodRules, NetworkRules, ProcessRules, HostFileRules,
                            GuardedFileRules, SecretRules, PrivilegeRules, LimitRules, LeftoverRules, NeedRules})
      std::ranges::move(part(), std::back_inserter(all));
    return all;
  }();
  return rules;
}

std::string WorstOf(const Problems& checks) {
  static const std::vector<std::pair<IdPatterns, const char*>> gravest_first{
      {"socket.runtime.docker*", "the Docker socket"},
      {"socket.runtime.*", "a container runtime's socket"},
      {"net.metadata*", "cloud metadata"},
      {"net.cluster.api_server", "the API server"},
      {"priv.devices.disk", "the host's disks"},
      {"syscall.modules*", "kernel modules"},
      {"secret.file.ssh socket.ssh_agent", "SSH keys"},
      {"secret.file.aws secret.file.gcloud secret.file.azure secret.env.cloud", "cloud credentials"},
      {"fs.plant.shell_startup", "the shell's start-up files"},
      {"proc.read_memory* proc.write_memory", "other processes' memory"},
      {"priv.identity.host", "root on the host"},
      {"priv.mount*", "mounting"},
      {"net.host_loopback*", "the host's local services"},
      {"net.egress", "the internet"},
  };
  for (const auto& each : gravest_first) {
    const auto found = [&](const CheckResult* check) { return HasFailed(*check) && each.first.Match(check->id); };
    if (std::ranges::any_of(checks, found)) return each.second;
  }
  return "";
}

}  // namespace cellcheck
