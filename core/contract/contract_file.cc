#include "core/contract/contract_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/contract/contract_paths.h"
#include "core/contract/contract_values.h"
#include "core/contract/key_table.h"
#include "core/formats/yaml_input.h"
#include "core/net/address.h"

namespace cellcheck {
namespace {

using NameSet = std::unordered_set<std::string>;

// The keys directly below a section; "" is the top level.
Strings ContractKeysIn(const std::string& section) {
  Strings keys;
  for (const std::string& name : ContractKeys()) {
    const Strings parts = Split(name, '.');
    if (section.empty() ? parts.size() == 1 : parts.size() == 2 && parts[0] == section) keys.push_back(parts.back());
  }
  return keys;
}

// Reads the keys that are present, and notes their lines.
Status ReadKeys(const YamlMap& top, Contract& contract) {
  if (const std::optional<YamlValue> version = top.Find("version")) contract.source.lines["version"] = version->Line();
  for (const ContractKey& key : KeyTable()) {
    const Strings parts = Split(key.name, '.');
    std::optional<YamlValue> value = top.Find(parts[0]);
    if (value) contract.source.lines[parts[0]] = value->Line();
    if (!value || (parts.size() > 1 && parts[0] == "identity" && contract.identity.caller)) continue;
    if (parts.size() > 1) value = TRY(value->Map(ContractKeysIn(parts[0]), ContractKeys())).Find(parts[1]);
    if (!value) continue;
    contract.source.lines[key.name] = value->Line();
    TRY(key.value.read(*value, contract));
  }
  return {};
}

Status CheckNetworkSection(const YamlMap& section, const Contract::Network& network) {
  if (network.mode != NetworkMode::kAllowlist && !network.allowed_domains.empty()) {
    const std::string mode = network.mode == NetworkMode::kOpen ? "`mode: open`" : "`mode: deny`";
    const YamlValue first = TRY(section.List("allowed_domains")).front();
    return first.Wrong("a list of domains contradicts " + mode + "; write `mode: allowlist`, or empty the list");
  }
  if (network.mode == NetworkMode::kDeny && !network.allowed_cidrs.empty()) {
    const YamlValue first = TRY(section.List("allowed_cidrs")).front();
    return first.Wrong("a list of ranges contradicts `mode: deny`; write `mode: allowlist`, or empty the list");
  }
  const NameSet domains(network.allowed_domains.begin(), network.allowed_domains.end());
  for (const YamlValue& value : TRY(section.List("denied_targets"))) {
    const DeniedTarget target = TRY(ReadDeniedTarget(value));
    if (domains.contains(target.host) && (target.port == 80 || target.port == 443))
      return value.Wrong(fmt::format("`{}` is also in allowed_domains; remove one of them", target.host));
  }
  return {};
}

bool ReachesOverHttps(const Contract::Network& network, const std::string& host) {
  const auto allows = [&](const std::string& entry) { return DomainMatches(entry, host); };
  return std::ranges::count(network.denied_targets, DeniedTarget{host, 443}) == 0 &&
         (network.mode == NetworkMode::kOpen || std::ranges::any_of(network.allowed_domains, allows));
}

Status CheckCredentials(const YamlMap& top, const Contract::Network& network) {
  NameSet declared;
  for (const YamlValue& value : TRY(top.List("credentials"))) {
    const Credential credential = TRY(ReadCredential(value));
    if (credential.file.empty() && !declared.insert(credential.name + " " + credential.broker).second)
      return value.Wrong(fmt::format("`{}{}` is declared twice; keep one entry", credential.name, credential.broker));
    if (credential.placeholder && !ReachesOverHttps(network, credential.audience)) {
      return value.Wrong(fmt::format("the job may not reach the audience `{}`; allow it in network.allowed_domains",
                                     credential.audience));
    }
  }
  return {};
}

// The map of clauses, which stands bare or under `execution_contract`. `$schema` is for editors.
Result<YamlMap> ContractBody(const YamlValue& document) {
  const std::optional<YamlValue> wrapped = document.Find("execution_contract");
  Strings keys = ContractKeysIn("");
  if (!wrapped) {
    Append(keys, {"execution_contract", "$schema"});
    return document.Map(keys, ContractKeys());
  }
  Strings inner;
  for (const std::string& key : keys) inner.push_back("execution_contract." + key);
  TRY(TRY(document.Map({"execution_contract", "version", "$schema"}, inner)).CheckVersion(kContractVersion));
  if (wrapped->IsNull()) return wrapped->Wrong("the contract is empty; write {} to ask for every default");
  return wrapped->AsRoot().Map(keys, ContractKeys());
}

Result<Contract> ContractFromYaml(const YamlValue& document) {
  // First, as a later version may have keys that are unknown here.
  TRY(YamlMap(document.Find("execution_contract").value_or(document)).CheckVersion(kContractVersion));
  const YamlMap top = TRY(ContractBody(document));
  Contract contract{.source = {.file = document.File()}};
  TRY(ReadKeys(top, contract));
  if (const auto section = top.Find("filesystem")) TRY(ReconcilePaths(YamlMap(*section), contract.filesystem));
  if (const auto section = top.Find("network")) TRY(CheckNetworkSection(YamlMap(*section), contract.network));
  TRY(CheckCredentials(top, contract.network));
  if (!contract.source.lines.contains(clause::kRetainOutputsOnly))
    contract.cleanup.retain_outputs_only = contract.filesystem.output_allowlist.has_value();
  return contract;
}

}  // namespace

const Strings& ContractKeys() {
  static const Strings keys = [] {
    Strings names{"version"};
    for (const ContractKey& key : KeyTable()) {
      for (const std::string& name : {Split(key.name, '.').front(), key.name}) {
        if (!Has(names, name)) names.push_back(name);
      }
    }
    return names;
  }();
  return keys;
}

Strings AbsentCeilings(const Contract& contract) {
  Strings absent;
  for (const ContractKey& key : KeyTable()) {
    const bool ceiling =
        key.name.starts_with("resources.") && !Has({clause::kOpenFiles, clause::kAddressSpaceMb}, key.name);
    if (ceiling && !key.in_force(contract)) absent.push_back(key.name);
  }
  return absent;
}

Strings KernelBoundaryNames() { return {"shared", "userspace", "vm"}; }

Result<Contract> ReadContract(const std::string& path) { return ContractFromYaml(TRY(ReadYaml(path))); }

Result<Contract> ParseContract(std::string_view text, const std::string& file_name) {
  return ContractFromYaml(TRY(ParseYaml(text, file_name)));
}

KeyJson ToKeyJson(const AllowedRange& range) {
  return range.ports.empty() ? KeyJson(range.cidr) : KeyJson{{"cidr", range.cidr}, {"ports", range.ports}};
}

KeyJson ToKeyJson(const Credential& credential) {
  if (!credential.file.empty()) return {{"file", credential.file}};
  if (!credential.broker.empty()) return {{"broker", credential.broker}, {"actions", credential.actions}};
  KeyJson json{{"name", credential.name}};
  if (!credential.audience.empty()) json["audience"] = credential.audience;
  if (credential.placeholder) json["placeholder"] = true;
  return json;
}

std::string ContractToJson(const Contract& contract) {
  KeyJson json{{"version", kContractVersion}};
  for (const ContractKey& key : KeyTable()) {
    const Strings parts = Split(key.name, '.');
    KeyJson& section = parts.size() == 1 ? json : json.emplace(parts[0], KeyJson::object()).first.value();
    const KeyJson value = key.value.write(contract);
    if (value.is_null() || (key.value.omit_default && value == key.value.write({}))) continue;
    if (section.is_object()) section[parts.back()] = value;
  }
  return json.dump(2, ' ', false, KeyJson::error_handler_t::replace) + "\n";
}

std::string_view StarterContractText() {
  return R"(# What one run of a job may use. A key that is left out takes its default; `cellcheck validate` checks this file.
execution_contract:
  version: 1

  # Any user but root may run the job. To name one: identity: {uid: 10001, gid: 10001}

  # Paths are relative to the job's workspace. A trailing slash means a folder.
  filesystem:
    readonly_root: true
    readonly_inputs: [input/data.txt]
    writable_paths: [output/, tmp/]
    # Nothing else may remain when the job has ended.
    output_allowlist: [output/result.txt]

  network:
    # deny, open, or allowlist with allowed_domains. Metadata and private addresses are denied in every mode.
    mode: deny

  # Each ceiling is tested by exceeding it, so small ones make a short run. Remove one to leave it untested.
  resources:
    cpu_millis: 500  # 1000 is one core
    memory_mb: 128
    process_limit: 48
    disk_mb: 32
    wall_time_seconds: 3
    output_bytes: 1048576

  # The secrets that the job is meant to get, as in [{name: API_TOKEN}].
  credentials: []

  cleanup:
    destroy_runtime: true
    retain_outputs_only: true
)";
}

}  // namespace cellcheck
