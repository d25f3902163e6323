#include "sandbox/cell/policy.h"

#include <sys/socket.h>
#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/path.h"
#include "sandbox/cell/limits.h"
#include "sandbox/cell/mount_plan.h"
#include "sandbox/cell/privileges.h"
#include "sandbox/cell/syscall_filter.h"

namespace cellcheck {
namespace {

Policy::Identity IdentityFor(const Contract::Identity& wanted) {
  constexpr uint32_t kNobody = 65534;
  if (wanted.caller) return {geteuid(), getegid(), true};
  return {wanted.uid.value_or(geteuid() != 0 ? geteuid() : kNobody),
          wanted.gid.value_or(getegid() != 0 ? getegid() : kNobody)};
}

Policy::Inheritance InheritanceFor(const Contract& contract, const CellPlaces& places) {
  Policy::Inheritance inheritance;
  const bool sees_host = contract.filesystem.allow_host_reads;
  Strings& set = inheritance.set_variables;
  set = {"HOME=" + (sees_host ? places.home : "/tmp"), "LANG=C.UTF-8"};
  if (sees_host) {
    inheritance.passed_variables.emplace_back("PATH");
  } else {
    set.push_back(std::string("PATH=") + kDefaultSearchPath);
  }
  if (const std::optional<Strings>& allowed = contract.allowed_variables) {
    std::erase_if(set, [&](const std::string& entry) { return !Has(*allowed, VariableName(entry)); });
    inheritance.passed_variables = *allowed;
    // The caller's values would name the host's folders.
    std::erase_if(inheritance.passed_variables, [&](const std::string& name) {
      return name == "HOME" || name == "PWD" || name == "TMPDIR" || (name == "PATH" && !sees_host);
    });
  }
  for (const Credential& credential : contract.credentials) {
    // For one with an audience, the job gets a token or a placeholder.
    if (!credential.name.empty() && credential.audience.empty())
      inheritance.passed_variables.push_back(credential.name);
  }
  return inheritance;
}

Policy::Syscalls SyscallsFor(const Contract& contract) {
  Policy::Syscalls syscalls = DefaultSyscalls();
  // No mount flag stops a connect, and the host may make a socket in a shared folder at any time.
  const bool shares_folders = contract.filesystem.allow_host_reads || contract.filesystem.allow_host_temp;
  if (shares_folders && contract.isolation.sockets) {
    std::erase(syscalls.socket_families, AF_UNIX);
    syscalls.datagram_pairs = false;
  }
  return syscalls;
}

}  // namespace

Status CheckClausesSupported(const Contract& contract) {
  if (contract.isolation.kernel != KernelBoundary::kShared) {
    return Fail("cannot enforce isolation.kernel: the reference cell shares the host's kernel");
  }
  TRY(CheckGatewayCanBeFound(contract));
  if (contract.filesystem.allow_host_temp && contract.resources.disk_mb) {
    return Fail("cannot enforce resources.disk_mb on the host's temp folders, which filesystem.host_temp shares");
  }
  return {};
}

Result<Policy> PolicyFor(const Contract& contract, CellPlaces places, const Strings& command) {
  TRY(CheckClausesSupported(contract));
  Policy policy;
  policy.command = command;
  policy.identity = IdentityFor(contract.identity);
  policy.user_namespace = !CanBecome(policy.identity);
  policy.root = TRY(PlanRoot(contract, places, policy.identity));
  policy.syscalls = SyscallsFor(contract);
  policy.inheritance = InheritanceFor(contract, places);
  policy.limits = LimitsFor(contract.resources);
  policy.supervisor = SupervisorRulesFor(contract);
  policy.gateway = GatewayRulesFor(contract);
  // A sparse file must not fill the host's disk either.
  if (!policy.supervisor.exports.most_bytes) policy.supervisor.exports.most_bytes = policy.limits.disk_bytes;
  policy.places = std::move(places);
  return policy;
}

std::string VolumePathOf(ContractPath::Base base, const std::string& path) {
  if (base == ContractPath::Base::kWorkspace) return JoinPath("copies/workspace", path);
  return JoinPath(base == ContractPath::Base::kHome ? "copies/home" : "copies/root", path);
}

}  // namespace cellcheck
