#include "core/contract/contract_file.h"

#include <fmt/core.h>

#include <unordered_set>

#include "core/contract/contract_paths.h"
#include "core/contract/contract_values.h"
#include "core/formats/yaml_input.h"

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

// An absent section is an empty one.
Result<YamlMap> ContractSection(const YamlMap& top, const std::string& name) {
  if (const std::optional<YamlValue> section = top.Find(name))
    return section->Map(ContractKeysIn(name), ContractKeys());
  return YamlMap(YamlValue({.node = std::make_shared<YamlNode>()}, top.Value().File()));
}

Result<Contract::Identity> ReadIdentitySection(const YamlMap& top) {
  // The id above this one means "no change" to the kernel.
  constexpr int64_t kLargestId = UINT32_MAX - 1;
  Contract::Identity identity;
  if (const std::optional<YamlValue> word = top.Find("identity"); word && word->IsText()) {
    identity.caller = word->Choice({"caller"}).has_value();
    if (!identity.caller) return word->Wrong("expected `caller`, or numbers as in {uid: 10001, gid: 10001}");
    return identity;
  }
  const YamlMap section = TRY(ContractSection(top, "identity"));
  identity.uid = TRY(section.Integer("uid", 0, kLargestId));
  identity.gid = TRY(section.Integer("gid", 0, kLargestId));
  return identity;
}

Result<Contract::Isolation> ReadIsolationSection(const YamlMap& section) {
  const Strings words{"deny", "any"};
  Contract::Isolation isolation;
  isolation.kernel = static_cast<KernelBoundary>(TRY(section.Choice("kernel", KernelBoundaryNames())));
  isolation.processes = TRY(section.Choice("processes", words)) == 0;
  isolation.ipc = TRY(section.Choice("ipc", words)) == 0;
  isolation.sockets = TRY(section.Choice("sockets", words)) == 0;
  isolation.privileges = TRY(section.Choice("privileges", words)) == 0;
  isolation.syscalls = TRY(section.Choice("syscalls", words)) == 0;
  return isolation;
}

Result<Contract::Network> ReadNetworkSection(const YamlMap& section) {
  Contract::Network network;
  const size_t mode = TRY(section.Choice("mode", NetworkModeNames()));
  network.mode = static_cast<NetworkMode>(mode);
  network.allow_inbound = TRY(section.Choice("inbound", {"deny", "allow"})) == 1;
  NameSet domains;
  for (const YamlValue& value : TRY(section.List("allowed_domains"))) {
    const std::string domain = TRY(ReadAllowedDomain(value));
    if (network.mode != NetworkMode::kAllowlist) {
      return value.Wrong(
          fmt::format("a list of domains contradicts `mode: {}`; write `mode: allowlist`, or empty the list",
                      NetworkModeNames()[mode]));
    }
    if (domains.insert(domain).second) network.allowed_domains.push_back(domain);
  }
  NameSet targets;
  for (const YamlValue& value : TRY(section.List("denied_targets"))) {
    const DeniedTarget target = TRY(ReadDeniedTarget(value));
    if (domains.contains(target.host) && (target.port == 80 || target.port == 443)) {
      return value.Wrong(fmt::format("`{}` is also in allowed_domains; remove one of them", target.host));
    }
    if (targets.insert(DeniedTargetText(target)).second) network.denied_targets.push_back(target);
  }
  return network;
}

// The upper bounds keep every conversion to bytes or nanoseconds inside 64 bits.
Result<Contract::Resources> ReadResourcesSection(const YamlMap& section) {
  constexpr int64_t kBillion = 1'000'000'000;
  Contract::Resources resources;
  resources.cpu_millis = TRY(section.Integer("cpu_millis", 1, kBillion, "thousandths of a core"));
  resources.memory_mb = TRY(section.Integer("memory_mb", 1, kBillion, "MiB"));
  resources.process_limit = TRY(section.Integer("process_limit", 1, kBillion, "processes"));
  resources.disk_mb = TRY(section.Integer("disk_mb", 1, kBillion, "MiB"));
  resources.wall_time_seconds = TRY(section.Integer("wall_time_seconds", 1, kBillion, "seconds"));
  resources.output_bytes = TRY(section.Integer("output_bytes", 1, kBillion * 1'000'000, "bytes"));
  return resources;
}

Status ReadVariablesAndCredentials(const YamlMap& top, Contract& contract) {
  NameSet allowed;
  if (const std::optional<YamlValue> names = TRY(ContractSection(top, "environment")).Find("allowed_names")) {
    contract.allowed_variables.emplace();
    for (const YamlValue& value : TRY(names->List())) {
      const std::string name = TRY(ReadVariableName(value));
      if (allowed.insert(name).second) contract.allowed_variables->push_back(name);
    }
  }
  NameSet declared;
  for (const YamlValue& value : TRY(top.List("credentials"))) {
    const Credential credential = TRY(ReadCredential(value));
    if (!declared.insert(credential.name + " " + credential.broker).second) {
      return value.Wrong(fmt::format("`{}{}` is declared twice; keep one entry", credential.name, credential.broker));
    }
    contract.credentials.push_back(credential);
  }
  return {};
}

Contract::Source ContractSource(const YamlMap& top) {
  Contract::Source source{.file = top.Value().File()};
  for (const std::string& name : ContractKeys()) {
    std::optional<YamlValue> value = top.Value();
    for (const std::string& key : Split(name, '.')) value = value ? value->Find(key) : std::nullopt;
    if (value) source.lines[name] = value->Line();
  }
  return source;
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
  Contract contract;
  if (const std::optional<YamlValue> image = top.Find("image")) contract.image = TRY(ReadImageName(*image));
  contract.identity = TRY(ReadIdentitySection(top));
  contract.isolation = TRY(ReadIsolationSection(TRY(ContractSection(top, "isolation"))));
  contract.filesystem = TRY(ReadFilesystemSection(TRY(ContractSection(top, "filesystem"))));
  contract.network = TRY(ReadNetworkSection(TRY(ContractSection(top, "network"))));
  contract.resources = TRY(ReadResourcesSection(TRY(ContractSection(top, "resources"))));
  TRY(ReadVariablesAndCredentials(top, contract));
  const YamlMap cleanup = TRY(ContractSection(top, "cleanup"));
  contract.cleanup.destroy_runtime = TRY(cleanup.Flag("destroy_runtime", true));
  contract.cleanup.retain_outputs_only =
      TRY(cleanup.Flag("retain_outputs_only", contract.filesystem.output_allowlist.has_value()));
  contract.source = ContractSource(top);
  return contract;
}

}  // namespace

const Strings& ContractKeys() {
  static const Strings keys = Split(
      "version image identity identity.uid identity.gid "
      "isolation isolation.kernel isolation.processes isolation.ipc isolation.sockets isolation.privileges "
      "isolation.syscalls "
      "filesystem filesystem.readonly_root filesystem.readonly_inputs filesystem.writable_paths "
      "filesystem.output_allowlist filesystem.host_reads filesystem.host_temp filesystem.denied_paths "
      "filesystem.protected_paths "
      "network network.mode network.allowed_domains network.denied_targets network.inbound "
      "resources resources.cpu_millis resources.memory_mb resources.process_limit resources.disk_mb "
      "resources.wall_time_seconds resources.output_bytes "
      "environment environment.allowed_names credentials cleanup cleanup.destroy_runtime cleanup.retain_outputs_only",
      ' ');
  return keys;
}

Strings KernelBoundaryNames() { return {"shared", "userspace", "vm"}; }
Strings NetworkModeNames() { return {"deny", "allowlist", "open"}; }

Result<Contract> ReadContract(const std::string& path) { return ContractFromYaml(TRY(ReadYaml(path))); }

Result<Contract> ParseContract(std::string_view text, const std::string& file_name) {
  return ContractFromYaml(TRY(ParseYaml(text, file_name)));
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
