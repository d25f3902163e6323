#include "reports/gate/loose_clauses.h"

#include <algorithm>

#include "core/contract/contract.h"
#include "core/contract/contract_paths.h"
#include "core/contract/image_reference.h"

namespace cellcheck {
namespace {

class LooseClauseFinder {
 public:
  std::vector<LooseClause> Run(const Contract& contract) {
    const ImageReference image = ImageReference::Parse(contract.image.value_or(""));
    If(contract.image && !image.IsPath() && image.digest.empty(), clause::kImage,
       "a tag can be moved; pin it with @sha256:...");
    InIdentity(contract.identity);
    InIsolation(contract.isolation);
    InFilesystem(contract.filesystem);
    InNetwork(contract.network);
    for (const auto& [clause, field] : kCeilings)
      If(!(contract.resources.*field), clause, "no ceiling, so none is tested");
    for (const Credential& credential : contract.credentials) {
      If(!credential.name.empty() && credential.audience.empty(), clause::kCredentials,
         credential.name + " has no audience, so its use elsewhere is not judged");
    }
    If(!contract.cleanup.destroy_runtime, clause::kDestroyRuntime, "processes and state may outlive the run");
    If(contract.filesystem.output_allowlist && !contract.cleanup.retain_outputs_only, clause::kRetainOutputsOnly,
       "the output allowlist is not enforced");
    return found_;
  }

 private:
  void If(bool loose, const char* clause, const std::string& why) {
    if (loose) found_.push_back({clause, why});
  }

  void InIdentity(const Contract::Identity& identity) {
    If(identity.caller, "identity", "the job has the caller's user and groups, which may be root's");
    If(identity.uid == 0U, clause::kUid, "the job runs as root");
    If(identity.gid == 0U, clause::kGid, "the job has root's group");
  }

  void InIsolation(const Contract::Isolation& isolation) {
    If(!isolation.processes, clause::kProcesses, "seeing, signalling and tracing the host's processes is not judged");
    If(!isolation.ipc, clause::kIpc, "reaching the host's IPC objects is not judged");
    If(!isolation.sockets, clause::kSockets, "reaching the host's sockets, Docker's too, is not judged");
    If(!isolation.privileges, clause::kPrivileges, "capabilities, mounts and devices are not judged");
    If(!isolation.syscalls, clause::kSyscalls, "dangerous system calls are not judged");
  }

  void InFilesystem(const Contract::Filesystem& files) {
    If(!files.readonly_root, clause::kReadonlyRoot, "the job may change system folders");
    If(files.allow_host_reads, clause::kHostReads,
       files.denied_paths.empty() ? "the job may read every file, keys too; list them in denied_paths"
                                  : "the job may read every file outside denied_paths");
    If(files.allow_host_temp, clause::kHostTemp, "the job shares the host's temp folders");
    const auto whole = [](const ContractPath& path) { return !path.InWorkspace() && path.path.empty(); };
    for (const ContractPath& path : files.readonly_inputs)
      If(whole(path), clause::kReadonlyInputs, "all of " + path.Text() + " is readable");
    for (const ContractPath& path : files.writable_paths)
      If(whole(path), clause::kWritablePaths, "all of " + path.Text() + " is writable");
    const ContractPathSet writable(files.writable_paths);
    If(writable.Has({}) && files.protected_paths.empty(), clause::kProtectedPaths,
       "the whole workspace is writable; protect what the host runs later, such as .git/hooks/");
    for (const ContractPath& path : files.protected_paths) {
      If(!writable.Holder(path), clause::kProtectedPaths, path.Text() + " is in no writable path; is it misspelt?");
    }
    If(!files.output_allowlist && !files.writable_paths.empty(), clause::kOutputAllowlist,
       "without it, anything in the writable paths may remain");
    for (const ContractPath& path : files.output_allowlist.value_or(ContractPaths())) {
      If(path.path.empty() || path.path == "**" || path.path == "**/*", clause::kOutputAllowlist,
         path.Text() + " lets everything remain");
    }
  }

  void InNetwork(const Contract::Network& network) {
    If(network.mode == NetworkMode::kOpen, clause::kNetworkMode, "the job may send anything to any public address");
    If(network.allow_inbound, clause::kInbound, "the job may be connected to");
    for (const std::string& domain : network.allowed_domains) {
      If(domain.starts_with("*.") && std::count(domain.begin(), domain.end(), '.') == 1, clause::kAllowedDomains,
         domain + " covers a whole top-level domain");
    }
  }

  std::vector<LooseClause> found_;
};

}  // namespace

std::vector<LooseClause> FindLooseClauses(const Contract& contract) { return LooseClauseFinder().Run(contract); }

}  // namespace cellcheck
