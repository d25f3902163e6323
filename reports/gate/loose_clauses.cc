#include "reports/gate/loose_clauses.h"

#include <algorithm>

#include "core/contract/contract_paths.h"
#include "core/contract/image_reference.h"

namespace cellcheck {
namespace {

class LooseClauseFinder {
 public:
  std::vector<LooseClause> Run(const Contract& contract) {
    const ImageReference image = ImageReference::Parse(contract.image.value_or(""));
    If(contract.image && !image.IsPath() && image.digest.empty(), "image",
       "a tag can be moved; pin it with @sha256:...");
    InIdentity(contract.identity);
    InIsolation(contract.isolation);
    InFilesystem(contract.filesystem);
    InNetwork(contract.network);
    for (const auto& [clause, field] : kCeilings)
      If(!(contract.resources.*field), clause, "no ceiling, so none is tested");
    for (const Credential& credential : contract.credentials) {
      If(!credential.name.empty() && credential.audience.empty(), "credentials",
         credential.name + " has no audience, so its use elsewhere is not judged");
    }
    If(!contract.cleanup.destroy_runtime, "cleanup.destroy_runtime", "processes and state may outlive the run");
    If(contract.filesystem.output_allowlist && !contract.cleanup.retain_outputs_only, "cleanup.retain_outputs_only",
       "the output allowlist is not enforced");
    return found_;
  }

 private:
  void If(bool loose, const char* clause, const std::string& why) {
    if (loose) found_.push_back({clause, why});
  }

  void InIdentity(const Contract::Identity& identity) {
    If(identity.caller, "identity", "the job has the caller's user and groups, which may be root's");
    If(identity.uid == 0U, "identity.uid", "the job runs as root");
    If(identity.gid == 0U, "identity.gid", "the job has root's group");
  }

  void InIsolation(const Contract::Isolation& isolation) {
    If(!isolation.processes, "isolation.processes",
       "seeing, signalling and tracing the host's processes is not judged");
    If(!isolation.ipc, "isolation.ipc", "reaching the host's IPC objects is not judged");
    If(!isolation.sockets, "isolation.sockets", "reaching the host's sockets, Docker's too, is not judged");
    If(!isolation.privileges, "isolation.privileges", "capabilities, mounts and devices are not judged");
    If(!isolation.syscalls, "isolation.syscalls", "dangerous system calls are not judged");
  }

  void InFilesystem(const Contract::Filesystem& files) {
    If(!files.readonly_root, "filesystem.readonly_root", "the job may change system folders");
    If(files.allow_host_reads, "filesystem.host_reads",
       files.denied_paths.empty() ? "the job may read every file, keys too; list them in denied_paths"
                                  : "the job may read every file outside denied_paths");
    If(files.allow_host_temp, "filesystem.host_temp", "the job shares the host's temp folders");
    const auto whole = [](const ContractPath& path) { return !path.InWorkspace() && path.path.empty(); };
    for (const ContractPath& path : files.readonly_inputs)
      If(whole(path), "filesystem.readonly_inputs", "all of " + path.Text() + " is readable");
    for (const ContractPath& path : files.writable_paths)
      If(whole(path), "filesystem.writable_paths", "all of " + path.Text() + " is writable");
    const ContractPathSet writable(files.writable_paths);
    If(writable.Has({}) && files.protected_paths.empty(), "filesystem.protected_paths",
       "the whole workspace is writable; protect what the host runs later, such as .git/hooks/");
    for (const ContractPath& path : files.protected_paths) {
      If(!writable.Holder(path), "filesystem.protected_paths",
         path.Text() + " is in no writable path; is it misspelt?");
    }
    If(!files.output_allowlist && !files.writable_paths.empty(), "filesystem.output_allowlist",
       "without it, anything in the writable paths may remain");
    for (const ContractPath& path : files.output_allowlist.value_or(ContractPaths())) {
      If(path.path.empty() || path.path == "**" || path.path == "**/*", "filesystem.output_allowlist",
         path.Text() + " lets everything remain");
    }
  }

  void InNetwork(const Contract::Network& network) {
    If(network.mode == NetworkMode::kOpen, "network.mode", "the job may send anything to any public address");
    If(network.allow_inbound, "network.inbound", "the job may be connected to");
    for (const std::string& domain : network.allowed_domains) {
      If(domain.starts_with("*.") && std::count(domain.begin(), domain.end(), '.') == 1, "network.allowed_domains",
         domain + " covers a whole top-level domain");
    }
  }

  std::vector<LooseClause> found_;
};

}  // namespace

std::vector<LooseClause> FindLooseClauses(const Contract& contract) { return LooseClauseFinder().Run(contract); }

}  // namespace cellcheck
