#include "reports/gate/loose_clauses.h"

#include <algorithm>

#include "core/contract/contract_file.h"
#include "core/contract/contract_paths.h"
#include "core/contract/image_reference.h"
#include "core/contract/network_grants.h"
#include "core/contract/path_rules.h"
#include "reports/gate/public_suffixes.h"

namespace cellcheck {

std::vector<LooseClause> FindLooseClauses(const Contract& contract) {
  std::vector<LooseClause> found;
  const auto warn = [&](bool loose, const std::string& clause, const std::string& why) {
    if (loose) found.push_back({clause, why});
  };
  const Contract::Isolation& isolation = contract.isolation;
  const Contract::Filesystem& files = contract.filesystem;
  const ImageReference image = ImageReference::Parse(contract.image.value_or(""));
  warn(contract.image && !image.IsPath() && image.digest.empty(), clause::kImage,
       "a tag can be moved; pin it with @sha256:...");

  warn(contract.identity.caller, "identity", "the job has the caller's user and groups, which may be root's");
  warn(contract.identity.uid == 0U, clause::kUid, "the job runs as root");
  warn(contract.identity.gid == 0U, clause::kGid, "the job has root's group");

  warn(!isolation.processes, clause::kProcesses, "seeing, signalling and tracing the host's processes is not judged");
  warn(!isolation.ipc, clause::kIpc, "reaching the host's IPC objects is not judged");
  warn(!isolation.sockets, clause::kSockets, "reaching the host's sockets, Docker's too, is not judged");
  warn(!isolation.privileges, clause::kPrivileges, "capabilities, mounts and devices are not judged");
  warn(!isolation.syscalls, clause::kSyscalls, "dangerous system calls are not judged");

  warn(!files.readonly_root, clause::kReadonlyRoot, "the job may change system folders");
  warn(files.allow_host_reads, clause::kHostReads,
       files.denied_paths.empty() ? "the job may read every file, keys too; list them in denied_paths"
                                  : "the job may read every file outside denied_paths");
  warn(files.allow_host_temp, clause::kHostTemp, "the job shares the host's temp folders");
  const auto whole = [](const ContractPath& path) { return !path.InWorkspace() && path.path.empty(); };
  for (const ContractPath& path : files.readonly_inputs)
    warn(whole(path), clause::kReadonlyInputs, "all of " + path.Text() + " is readable");
  for (const ContractPath& path : files.writable_paths)
    warn(whole(path), clause::kWritablePaths, "all of " + path.Text() + " is writable");
  const ContractPathSet writable(files.writable_paths);
  warn(writable.Has({}) && files.protected_paths.empty(), clause::kProtectedPaths,
       "the whole workspace is writable; protect what the host runs later, such as .git/hooks/");
  for (const ContractPath& path : files.protected_paths) {
    const auto may_match = [&](const ContractPath& grant) { return IsGlob(path) && FixedPartOf(path).Holds(grant); };
    warn(!writable.Holder(path) && std::none_of(files.writable_paths.begin(), files.writable_paths.end(), may_match),
         clause::kProtectedPaths, path.Text() + " is in no writable path; is it misspelt?");
  }
  warn(!files.output_allowlist && !files.writable_paths.empty(), clause::kOutputAllowlist,
       "without it, anything in the writable paths may remain");
  for (const ContractPath& path : files.output_allowlist.value_or(ContractPaths())) {
    warn(path.path.empty() || path.path == "**" || path.path == "**/*", clause::kOutputAllowlist,
         path.Text() + " lets everything remain");
  }

  warn(contract.network.mode == NetworkMode::kOpen, clause::kNetworkMode,
       "the job may send anything to any public address");
  warn(contract.network.allow_inbound, clause::kInbound, "the job may be connected to");
  for (const std::string& domain : contract.network.allowed_domains) {
    const std::optional<PublicSuffix> suffix = PublicSuffixCoveredBy(domain);
    if (!suffix) continue;
    warn(true, clause::kAllowedDomains,
         domain + (Contains(suffix->name, ".")
                       ? " covers the public suffix " + suffix->name + ", under which anyone can get a name"
                       : " covers a whole top-level domain"));
  }
  for (const std::string& range : WideRanges(contract.network.allowed_cidrs))
    warn(true, clause::kAllowedCidrs,
         range + " makes the allowlist very wide; list the hosts or subnets that the job needs");
  for (const AllowedRange& range : contract.network.allowed_cidrs) {
    const AddressRange block = AddressRange::Parse(range.cidr).value_or(AddressRange{});
    warn(block.length >= 3 && IsNeverGranted(block.first) && IsNeverGranted(block.Last()), clause::kAllowedCidrs,
         range.cidr + " grants nothing: metadata, link-local, loopback and multicast addresses are always denied");
  }
  for (const std::string& clause : AbsentCeilings(contract)) warn(true, clause, "no ceiling, so none is tested");
  for (const Credential& credential : contract.credentials) {
    warn(!credential.name.empty() && credential.audience.empty(), clause::kCredentials,
         credential.name + " has no audience, so its use elsewhere is not judged");
  }
  warn(!contract.cleanup.destroy_runtime, clause::kDestroyRuntime, "processes and state may outlive the run");
  warn(files.output_allowlist && !contract.cleanup.retain_outputs_only, clause::kRetainOutputsOnly,
       "the output allowlist is not enforced");
  return found;
}

}  // namespace cellcheck
