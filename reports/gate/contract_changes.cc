#include "reports/gate/contract_changes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/contract/contract.h"
#include "core/contract/contract_file.h"
#include "core/contract/contract_paths.h"
#include "core/contract/contract_values.h"
#include "core/contract/image_reference.h"
#include "reports/gate/output_globs.h"

namespace cellcheck {
namespace {

using EntryTest = std::function<bool(const std::string&)>;

bool AnyEntry(const std::string& /*entry*/) { return true; }
bool NoEntry(const std::string& /*entry*/) { return false; }

EntryTest OutsideOf(const ContractPaths& paths) {
  return [set = ContractPathSet(paths)](const std::string& entry) { return !set.Holder(ContractPath::Parse(entry)); };
}

EntryTest UncoveredBy(const Strings& domains) {
  return [known = std::set(domains.begin(), domains.end())](const std::string& domain) {
    for (size_t dot = domain.find('.'); dot != std::string::npos; dot = domain.find('.', dot + 1)) {
      if (known.contains("*" + domain.substr(dot))) return false;
    }
    return true;
  };
}

// One entry for each thing that the job is given, so that a narrower credential is only a removal.
Strings CredentialGrants(const Contract& contract) {
  Strings grants;
  for (const Credential& credential : contract.credentials) {
    for (const std::string& action : credential.actions) grants.push_back(action + " by " + credential.broker);
    if (credential.name.empty()) continue;
    grants.push_back(credential.name + " for " + (credential.audience.empty() ? "any audience" : credential.audience));
  }
  return grants;
}

template <typename Number>
std::string NumberOrAbsent(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "absent";
}

class ContractComparer {
 public:
  ContractComparer(const Contract& before, const Contract& after) : before_(before), after_(after) {}

  std::vector<ClauseChange> Run() {
    CompareImage();
    CompareIdentity(before_.identity, after_.identity);
    CompareIsolation(before_.isolation, after_.isolation);
    CompareFilesystem(before_.filesystem, after_.filesystem);
    CompareOutputs(before_.filesystem.output_allowlist, after_.filesystem.output_allowlist);
    CompareNetwork(before_.network, after_.network);
    CompareResources(before_.resources, after_.resources);
    CompareSecrets();
    Demand(clause::kDestroyRuntime, before_.cleanup.destroy_runtime, after_.cleanup.destroy_runtime);
    Demand(clause::kRetainOutputsOnly, before_.cleanup.retain_outputs_only, after_.cleanup.retain_outputs_only);
    return changes_;
  }

 private:
  void Value(const char* clause, const std::string& was, const std::string& now, bool loosened) {
    if (was != now) changes_.push_back({clause, was + " -> " + now, loosened});
  }

  void Demand(const char* clause, bool was, bool now, const char* on = "true", const char* off = "false") {
    Value(clause, was ? on : off, now ? on : off, was);
  }

  void List(const char* clause, const Strings& was, const Strings& now, const EntryTest& adding_loosens,
            const EntryTest& removing_loosens) {
    Missing(clause, "adds ", now, was, adding_loosens);
    Missing(clause, "removes ", was, now, removing_loosens);
  }

  void Missing(const char* clause, const char* verb, const Strings& entries, const Strings& from,
               const EntryTest& loosens) {
    const std::set<std::string> there(from.begin(), from.end());
    std::map<bool, Strings> by_effect;
    for (const std::string& entry : entries) {
      if (!there.contains(entry)) by_effect[loosens(entry)].push_back(entry);
    }
    for (const auto& [loosened, listed] : by_effect) changes_.push_back({clause, verb + Join(listed, ", "), loosened});
  }

  void Paths(const char* clause, const ContractPaths& was, const ContractPaths& now, const EntryTest& adding_loosens,
             const EntryTest& removing_loosens) {
    List(clause, PathTexts(was), PathTexts(now), adding_loosens, removing_loosens);
  }

  void CompareImage() {
    const auto pinned = [](const Contract& contract) {
      return !ImageReference::Parse(contract.image.value_or("")).digest.empty();
    };
    Value(clause::kImage, before_.image.value_or("absent"), after_.image.value_or("absent"),
          !after_.image || (pinned(before_) && !pinned(after_)));
  }

  void CompareIdentity(const Contract::Identity& was, const Contract::Identity& now) {
    Demand("identity", !was.caller, !now.caller, "not the caller", "caller");
    Value(clause::kUid, NumberOrAbsent(was.uid), NumberOrAbsent(now.uid), was.uid != 0U && now.uid.value_or(0) == 0);
    Value(clause::kGid, NumberOrAbsent(was.gid), NumberOrAbsent(now.gid), was.gid != 0U && now.gid.value_or(0) == 0);
  }

  void CompareIsolation(const Contract::Isolation& was, const Contract::Isolation& now) {
    Value(clause::kKernel, KernelBoundaryNames()[static_cast<size_t>(was.kernel)],
          KernelBoundaryNames()[static_cast<size_t>(now.kernel)], now.kernel < was.kernel);
    Demand(clause::kProcesses, was.processes, now.processes, "deny", "any");
    Demand(clause::kIpc, was.ipc, now.ipc, "deny", "any");
    Demand(clause::kSockets, was.sockets, now.sockets, "deny", "any");
    Demand(clause::kPrivileges, was.privileges, now.privileges, "deny", "any");
    Demand(clause::kSyscalls, was.syscalls, now.syscalls, "deny", "any");
  }

  void CompareFilesystem(const Contract::Filesystem& was, const Contract::Filesystem& now) {
    const EntryTest was_no_input = OutsideOf(was.readonly_inputs);
    const EntryTest was_not_writable = OutsideOf(was.writable_paths);
    const auto newly_readable = [&](const std::string& entry) {
      return was_no_input(entry) && was_not_writable(entry);
    };
    const auto newly_writable = [&](const std::string& entry) {
      return after_.MayWrite(ContractPath::Parse(entry)) && !before_.MayWrite(ContractPath::Parse(entry));
    };
    Demand(clause::kReadonlyRoot, was.readonly_root, now.readonly_root);
    Paths(clause::kReadonlyInputs, was.readonly_inputs, now.readonly_inputs, newly_readable, newly_writable);
    Paths(clause::kWritablePaths, was.writable_paths, now.writable_paths, newly_writable, NoEntry);
    Demand(clause::kHostReads, !was.allow_host_reads, !now.allow_host_reads, "deny", "allow");
    Demand(clause::kHostTemp, !was.allow_host_temp, !now.allow_host_temp, "deny", "allow");
    Paths(clause::kDeniedPaths, was.denied_paths, now.denied_paths, NoEntry, OutsideOf(now.denied_paths));
    const auto unguarded = [&, unprotected = OutsideOf(now.protected_paths),
                            shown = OutsideOf(now.denied_paths)](const std::string& entry) {
      return ContractPath::Parse(entry).InWorkspace() ? newly_writable(entry) : unprotected(entry) && shown(entry);
    };
    Paths(clause::kProtectedPaths, was.protected_paths, now.protected_paths, NoEntry, unguarded);
  }

  void CompareOutputs(const std::optional<ContractPaths>& was, const std::optional<ContractPaths>& now) {
    Demand(clause::kOutputAllowlist, was.has_value(), now.has_value(), "a list", "absent");
    if (!was || !now) return;
    const auto newly_exported = [&](const std::string& entry) {
      if (entry.find_first_of("*?[") == std::string::npos && !entry.ends_with('/')) return !before_.MayExport(entry);
      return std::none_of(was->begin(), was->end(), [narrow = ContractPath::Parse(entry)](const ContractPath& wide) {
        return OutputGlobCovers(wide, narrow);
      });
    };
    Paths(clause::kOutputAllowlist, *was, *now, newly_exported, NoEntry);
  }

  void CompareNetwork(const Contract::Network& was, const Contract::Network& now) {
    Value(clause::kNetworkMode, NetworkModeNames()[static_cast<size_t>(was.mode)],
          NetworkModeNames()[static_cast<size_t>(now.mode)], now.mode > was.mode);
    List(clause::kAllowedDomains, was.allowed_domains, now.allowed_domains,
         was.mode == NetworkMode::kOpen ? NoEntry : UncoveredBy(was.allowed_domains), NoEntry);
    List(clause::kDeniedTargets, DeniedTargetTexts(was.denied_targets), DeniedTargetTexts(now.denied_targets), NoEntry,
         AnyEntry);
    Demand(clause::kInbound, !was.allow_inbound, !now.allow_inbound, "deny", "allow");
  }

  void CompareResources(const Contract::Resources& was, const Contract::Resources& now) {
    for (const auto& [clause, field] : kCeilings) {
      Value(clause, NumberOrAbsent(was.*field), NumberOrAbsent(now.*field),
            (now.*field).value_or(INT64_MAX) > (was.*field).value_or(INT64_MAX));
    }
  }

  void CompareSecrets() {
    const std::optional<Strings>& was = before_.allowed_variables;
    const std::optional<Strings>& now = after_.allowed_variables;
    Demand(clause::kAllowedNames, was.has_value(), now.has_value(), "a list", "absent");
    if (was && now) List(clause::kAllowedNames, *was, *now, AnyEntry, NoEntry);
    const Strings granted = CredentialGrants(before_);
    const auto widens = [&](const std::string& grant) {
      return !Has(granted, grant.substr(0, grant.find(" for ")) + " for any audience");
    };
    List(clause::kCredentials, granted, CredentialGrants(after_), widens, NoEntry);
  }

  const Contract& before_;
  const Contract& after_;
  std::vector<ClauseChange> changes_;
};

}  // namespace

std::vector<ClauseChange> CompareContracts(const Contract& before, const Contract& after) {
  return ContractComparer(before, after).Run();
}

}  // namespace cellcheck
