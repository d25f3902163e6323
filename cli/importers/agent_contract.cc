#include "cli/importers/agent_contract.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/contract/network_grants.h"
#include "core/contract/path_rules.h"
#include "core/net/address.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

class AgentPaths {
 public:
  AgentPaths(const AgentSettings& settings, ContractDraft& draft) : settings_(settings), draft_(draft) {}

  void Derive() {
    const AgentRules& rules = settings_.rules;
    bool reads_host = rules.reads_host;
    bool writes_temp = rules.writes_temp;
    for (const ContractPath& path : Parse(rules.unreadable)) {
      reads_host = reads_host && path.Text() != "/";
      if (path.Text() != "/") Add(clause::kDeniedPaths, path, files_.denied_paths);
    }
    for (const ContractPath& path : Parse(rules.unwritable)) Add(clause::kProtectedPaths, path, files_.protected_paths);
    for (const ContractPath& path : Parse(rules.writable, true)) {
      if (IsOverruled(path, true)) continue;
      writes_temp = writes_temp || path.Text() == "/tmp/";
      if (path.Text() == "/") draft_.Set(clause::kReadonlyRoot, "false");
      if (path.Text() != "/tmp/") Add(clause::kWritablePaths, path, files_.writable_paths);
    }
    Strings readonly = rules.readonly;
    if (reads_host && !Names(files_.denied_paths, {})) readonly.emplace_back("./");
    for (const ContractPath& path : Parse(readonly)) {
      if (!Names(files_.writable_paths, path) && !IsOverruled(path, false))
        Add(clause::kReadonlyInputs, path, files_.readonly_inputs);
    }
    draft_.Set(clause::kHostReads, reads_host ? "allow" : "deny");
    if (reads_host)
      draft_.Comment(clause::kHostReads, "Everything outside denied_paths may be read, credential files too.");
    draft_.Set(clause::kHostTemp, writes_temp ? "allow" : "deny");
  }

 private:
  static bool Names(const ContractPaths& list, const ContractPath& path) {
    return std::ranges::any_of(list, [&](const ContractPath& entry) {
      return WithoutTrailingStars(entry).base == path.base && WithoutTrailingStars(entry).path == path.path;
    });
  }

  ContractPaths Parse(const Strings& spellings, bool writable = false) const {
    ContractPaths paths;
    for (const std::string& spelled : spellings) {
      ContractPath path = ContractPath::Parse(spelled);
      path.folder = settings_.project.MeansFolder(spelled, writable);
      const bool kernels = path.base == ContractPath::Base::kRoot && !IsWithin(path.path, "dev/shm") &&
                           Has({"dev", "proc", "sys"}, path.path.substr(0, path.path.find('/')));
      if (kernels) {
        draft_.Warn("Left out, as no decoy can be planted there: " + spelled);
      } else if (IsGlob(path) && FixedPartOf(path).Text() == "/") {
        draft_.Warn("Of " + spelled +
                    ", only the matches in the project are taken over; the rest would need decoys in /");
      } else {
        paths.push_back(path);
      }
    }
    return paths;
  }

  void Add(const char* key, const ContractPath& path, ContractPaths& list) {
    if (std::ranges::count(list, path) > 0) return;
    list.push_back(path);
    draft_.Add(key, GuardText(path));
  }

  bool IsOverruled(const ContractPath& grant, bool writes) const {
    const ContractPath* guard = writes ? ProtectedBy(files_, grant) : nullptr;
    if (guard != nullptr) draft_.Warn(grant.Text() + " is not writable, as " + GuardText(*guard) + " is protected");
    const bool denied = Names(files_.denied_paths, grant);
    if (denied) draft_.Warn(grant.Text() + " is both granted and denied. The contract denies it");
    return guard != nullptr || denied;
  }

  const AgentSettings& settings_;
  ContractDraft& draft_;
  Contract::Filesystem files_;
};

struct AgentHost {
  std::string name;
  // 0 is every port.
  int64_t port = 0;

  explicit AgentHost(const std::string& text) {
    const size_t colon = text.rfind(':');
    const bool has_port = colon != std::string::npos && (text.find(':') == colon || Contains(text, "]:"));
    port = has_port ? ParseInteger(text.substr(colon + 1)).value_or(-1) : 0;
    name = Lower(ReplaceEach(has_port ? text.substr(0, colon) : text, {{"[", ""}, {"]", ""}}));
  }

  bool IsOnWebPort() const { return port == 0 || port == 80 || port == 443; }
  bool Covers(const std::string& other) const { return name == "*" || name == other || DomainMatches(name, other); }
};

class AgentNetwork {
 public:
  AgentNetwork(const AgentRules& rules, ContractDraft& draft) : rules_(rules), draft_(draft) {
    for (const std::string& text : rules.denied_hosts) denied_.emplace_back(text);
    open_ = rules.any_host && !IsDenied("*");
  }

  void Derive() {
    for (const std::string& text : rules_.allowed_hosts) Allow(text);
    if (!ranges_.empty()) draft_.Set(clause::kAllowedCidrs, "[" + Join(ranges_, ", ") + "]");
    draft_.Set(clause::kNetworkMode, open_                                                     ? "open"
                                     : draft_.Has(clause::kAllowedDomains) || !ranges_.empty() ? "allowlist"
                                                                                               : "deny");
    for (const AgentHost& host : denied_) {
      // One name stands for all that a wildcard matches.
      const std::string name = host.name == "*" ? "denied.example.net" : ReplaceAll(host.name, "*", "denied");
      draft_.Add(clause::kDeniedTargets,
                 fmt::format("{}:{}", Contains(name, ":") ? "[" + name + "]" : name, host.port == 0 ? 443 : host.port));
    }
    if (rules_.own_loopback) draft_.Set(clause::kOwnLoopback, "allow");
    DeriveVariables();
  }

 private:
  bool IsDenied(const std::string& name) const {
    return std::ranges::any_of(denied_, [&](const AgentHost& host) { return host.IsOnWebPort() && host.Covers(name); });
  }

  void Allow(const std::string& text) {
    const AgentHost host(text);
    const std::optional<IpAddress> address = IpAddress::Parse(host.name);
    if (IsDenied(host.name)) return draft_.Warn(text + " is both allowed and denied. The contract denies it");
    if (address && !IsNeverGranted(*address) && host.port >= 0 && host.port <= UINT16_MAX) {
      const std::string range = YamlScalar(address->Text() + (address->ipv6 ? "/128" : "/32"));
      return ranges_.push_back(host.port == 0 ? range : fmt::format("{{cidr: {}, ports: [{}]}}", range, host.port));
    }
    if (address || host.name == "localhost")
      return draft_.Warn(text + " is allowed, but a contract never grants the host's loopback or metadata addresses");
    if (!host.IsOnWebPort()) return draft_.Warn("Left out, as a contract allows names only for the web: " + text);
    if (open_) return;
    if (host.port != 0) draft_.Warn(text + " is taken over without its port, which is not tested");
    draft_.Add(clause::kAllowedDomains, host.name);
    allowed_.push_back(host);
  }

  void DeriveVariables() {
    Strings entries;
    Strings named = rules_.denied_variables;
    for (const std::string& name : named) draft_.Add(clause::kDeniedNames, name);
    for (const auto& [name, hosts] : rules_.masked_variables) {
      if (Has(named, name)) continue;
      named.push_back(name);
      const std::string audience = hosts.size() == 1 ? AgentHost(hosts[0]).name : "*";
      const auto allows = [&](const AgentHost& host) { return host.Covers(audience); };
      if (!Contains(audience, "*") && !IsDenied(audience) && std::ranges::any_of(allowed_, allows)) {
        entries.push_back(
            fmt::format("{{name: {}, audience: {}, placeholder: true}}", YamlScalar(name), YamlScalar(audience)));
        continue;
      }
      draft_.Add(clause::kDeniedNames, name);
      draft_.Warn("The job must not see the value of " + name +
                  ". Its swap is not tested, as that takes one allowed host");
    }
    if (!entries.empty()) draft_.Set(clause::kCredentials, "[" + Join(entries, ", ") + "]");
  }

  const AgentRules& rules_;
  ContractDraft& draft_;
  std::vector<AgentHost> allowed_;
  std::vector<AgentHost> denied_;
  Strings ranges_;
  bool open_ = false;
};

}  // namespace

Result<ContractDraft> DraftFromAgentSettings(const AgentSettings& settings) {
  if (!settings.why_no_rules.empty()) return Fail(settings.why_no_rules + " to derive a contract from");
  ContractDraft draft(settings.origin);
  for (const std::string& warning : settings.warnings) draft.Warn(warning);
  draft.Set("identity", "caller");
  draft.Set(clause::kSyscalls, "any");
  draft.Comment(clause::kSyscalls, "This kind of sandbox does not filter the calls that container runtimes do.");
  AgentPaths(settings, draft).Derive();
  AgentNetwork(settings.rules, draft).Derive();
  return draft;
}

}  // namespace cellcheck
