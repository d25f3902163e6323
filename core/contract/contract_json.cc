#include <nlohmann/json.hpp>

#include "core/contract/contract_file.h"
#include "core/contract/contract_values.h"

namespace cellcheck {
namespace {

using ContractJson = nlohmann::ordered_json;

template <typename T>
void PutIfPresent(ContractJson& object, const std::string& key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

const char* DenyOr(const char* otherwise, bool denied) { return denied ? "deny" : otherwise; }

ContractJson IdentityJson(const Contract::Identity& identity) {
  if (identity.caller) return "caller";
  ContractJson json = ContractJson::object();
  PutIfPresent(json, "uid", identity.uid);
  PutIfPresent(json, "gid", identity.gid);
  return json;
}

ContractJson IsolationJson(const Contract::Isolation& isolation) {
  ContractJson json;
  json["kernel"] = KernelBoundaryNames().at(static_cast<size_t>(isolation.kernel));
  json["processes"] = DenyOr("any", isolation.processes);
  json["ipc"] = DenyOr("any", isolation.ipc);
  json["sockets"] = DenyOr("any", isolation.sockets);
  json["privileges"] = DenyOr("any", isolation.privileges);
  json["syscalls"] = DenyOr("any", isolation.syscalls);
  return json;
}

ContractJson FilesystemJson(const Contract::Filesystem& filesystem) {
  ContractJson json;
  json["readonly_root"] = filesystem.readonly_root;
  json["readonly_inputs"] = PathTexts(filesystem.readonly_inputs);
  json["writable_paths"] = PathTexts(filesystem.writable_paths);
  if (filesystem.output_allowlist) json["output_allowlist"] = PathTexts(*filesystem.output_allowlist);
  json["host_reads"] = DenyOr("allow", !filesystem.allow_host_reads);
  json["host_temp"] = DenyOr("allow", !filesystem.allow_host_temp);
  json["denied_paths"] = PathTexts(filesystem.denied_paths);
  json["protected_paths"] = PathTexts(filesystem.protected_paths);
  return json;
}

ContractJson NetworkJson(const Contract::Network& network) {
  ContractJson json;
  json["mode"] = NetworkModeNames().at(static_cast<size_t>(network.mode));
  json["allowed_domains"] = network.allowed_domains;
  json["denied_targets"] = DeniedTargetTexts(network.denied_targets);
  json["inbound"] = DenyOr("allow", !network.allow_inbound);
  return json;
}

ContractJson ResourcesJson(const Contract::Resources& resources) {
  ContractJson json = ContractJson::object();
  for (const auto& [clause, field] : kCeilings) PutIfPresent(json, Split(clause, '.').back(), resources.*field);
  return json;
}

ContractJson CredentialJson(const Credential& credential) {
  ContractJson json;
  if (credential.broker.empty()) {
    json["name"] = credential.name;
    if (!credential.audience.empty()) json["audience"] = credential.audience;
  } else {
    json["broker"] = credential.broker;
    json["actions"] = credential.actions;
  }
  return json;
}

}  // namespace

std::string ContractToJson(const Contract& contract) {
  ContractJson json;
  json["version"] = kContractVersion;
  PutIfPresent(json, "image", contract.image);
  json["identity"] = IdentityJson(contract.identity);
  json["isolation"] = IsolationJson(contract.isolation);
  json["filesystem"] = FilesystemJson(contract.filesystem);
  json["network"] = NetworkJson(contract.network);
  json["resources"] = ResourcesJson(contract.resources);
  json["environment"] = ContractJson::object();
  PutIfPresent(json["environment"], "allowed_names", contract.allowed_variables);
  json["credentials"] = ContractJson::array();
  for (const Credential& credential : contract.credentials) json["credentials"].push_back(CredentialJson(credential));
  json["cleanup"]["destroy_runtime"] = contract.cleanup.destroy_runtime;
  json["cleanup"]["retain_outputs_only"] = contract.cleanup.retain_outputs_only;
  return json.dump(2, ' ', false, ContractJson::error_handler_t::replace) + "\n";
}

}  // namespace cellcheck
