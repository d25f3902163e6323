#include <algorithm>

#include "cli/importers/deployments.h"
#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// Those that are taken over, that confine in a way which every contract demands, or that say nothing of confinement.
bool NeedsNoWarningInService(const std::string& key) {
  static const Strings keys = Split(
      "annotations attach build cap_drop command container_name cpu_period cpu_quota cpus depends_on develop "
      "domainname "
      "entrypoint environment expose healthcheck hostname image init labels logging mem_limit pids_limit platform "
      "profiles pull_policy read_only restart runtime scale stdin_open stop_grace_period stop_signal tmpfs tty user "
      "working_dir",
      ' ');
  return Has(keys, key) || key.starts_with("x-");
}

// Empty if nothing of it is lost.
std::string WarningForServiceKey(const std::string& key, const Json& value) {
  if (key == "networks" || (key == "network_mode" && value == "none") || key == "volumes" || key == "secrets")
    return "";
  if (NeedsNoWarningInService(key) || value == false || value.empty()) return "";
  if (key == "ports") return "`ports` is not granted. If others may connect to the job, add inbound: allow";
  if (key == "devices") return "`devices` is not granted. If the job needs them, list them under isolation.devices";
  Strings parts = TextsOf(value);
  if (key == "security_opt") {
    std::erase_if(parts, [](const std::string& option) {
      return !Contains(option, "unconfined") && !Contains(option, "disable");
    });
    if (parts.empty()) return "";
  }
  if (Has({"cap_add", "cgroup", "group_add", "ipc", "network_mode", "pid", "privileged", "security_opt",
           "use_api_socket", "userns_mode", "uts", "volumes_from"},
          key)) {
    return "`" + key + ": " + Join(parts, ", ") + "` is not granted, so a run reports what it opens";
  }
  if (key == "deploy") {
    const bool reserves = !Member(value, "resources", "reservations").empty();
    return reserves ? "`deploy.resources.reservations` is not taken over; a device goes under isolation.devices" : "";
  }
  if (key != "ulimits") return "`" + key + "` is not taken over, as a contract has no such key";
  parts = KeysOf(value);
  std::erase(parts, "nofile");
  return parts.empty() ? ""
                       : "of `ulimits`, " + Join(parts, ", ") + " is not taken over, as a contract has no such key";
}

Result<DerivedContract> DeriveFromComposeSource(const ComposeSource& source, const Strings& words) {
  const Json model = TRY(source.ReadJob(CurrentEnvironment()));
  RunLine line = RunLineOfService(model, source.line);
  std::erase_if(line.options, IsNamedAsInCompose);
  ContractDraft draft = TRY(DraftFromRunLine(line.Words()));
  draft.SetOrigin("the Compose service " + source.line.service);
  TRY(AddJobVariables([&](const Strings& environment) { return VariablesOfService(source, environment); }, draft));
  WarnOfServiceKeys(model, source.line.service, draft);
  WarnOfNamedUser(line.Value("user").value_or(""), draft);
  for (const std::string& capability : RunLine{.options = source.line.run_options}.Values("cap-add"))
    draft.Warn("`--cap-add " + capability + "` is not granted, so a run reports what it opens");
  return DerivedContract{draft, {.launcher = words, .wrap = true}};
}

}  // namespace

bool IsNamedAsInCompose(const RunOption& option) {
  return Has({"cap-add", "device", "device-cgroup-rule", "env", "ipc", "use-api-socket", "group-add", "network", "pid",
              "privileged", "security-opt", "volume", "volumes-from"},
             option.name);
}

bool IsComposeFile(const SandboxFile& file) {
  const Strings lines = Split(ReplaceAll(file.text, "\r", "\n"), '\n');
  const auto opens_section = [](const std::string& line) {
    const std::string key(Trim(ReplaceEach(line.substr(0, line.find(':')), {{"\"", ""}, {"'", ""}})));
    return !line.starts_with(' ') && !line.starts_with('\t') && Contains(line, ":") &&
           Has({"include", "services"}, key);
  };
  const std::string name = NameOf(file.path);
  const bool named = Contains(name, "compose") && (name.ends_with(".yaml") || name.ends_with(".yml"));
  return named || HasJsonKey(file, "services") || std::ranges::any_of(lines, opens_section);
}

Result<DerivedContract> DeriveFromComposeFile(const SandboxFile& file) {
  const std::string here = TRY(CurrentFolder());
  const std::string path = NormalizePath(JoinPath(here, file.path));
  // Only where it is given no file does Compose add the override file.
  const bool is_default = DefaultComposeFile(ParentOf(path)) == path && !GetVariable("COMPOSE_FILE");
  ComposeSource source{TRY(LineForInstalledCompose(is_default ? Strings{} : Strings{file.path}, file.service)), here};
  if (is_default && ParentOf(path) != here)
    source.line.options.push_back(MakeRunOption("project-directory", ParentOf(file.path)));
  if (file.service.empty()) {
    const Strings names = TRY(While(file.path, source.ServiceNames()));
    if (names.empty()) return Fail(file.path + " has no services");
    return Fail("say which service of " + file.path + " runs the job, with --service: " + Join(names, ", "));
  }
  Strings words = source.line.Program(source.line.client);
  for (const RunOption& option : source.line.options) Append(words, option.words);
  Append(words, {"run", "--rm", file.service});
  return While(file.path, DeriveFromComposeSource(source, words));
}

Result<DerivedContract> DeriveFromComposeLine(const Strings& words) {
  return DeriveFromComposeSource({TRY(ParseComposeLine(words)), TRY(CurrentFolder())}, words);
}

Result<Strings> VariablesOfService(const ComposeSource& source, const Strings& environment) {
  const Json variables = Member(TRY(source.ReadJob(environment)), "services", source.line.service, "environment");
  Strings entries;
  for (const auto& item : variables.items())
    entries.push_back(item.key() + (item.value().is_null() ? "" : "=" + TextOf(item.value())));
  Append(entries, RunLine{.options = source.line.run_options}.Values("env"));
  return entries;
}

Status AddJobVariables(const JobVariables& read, ContractDraft& draft) {
  Strings environment = CurrentEnvironment();
  const std::string token = NewToken();
  Strings secrets;
  Strings proxies;
  for (const std::string& entry : TRY(read(environment))) {
    const std::string name = VariableName(entry);
    const std::string value = entry.substr(std::min(entry.size(), name.size() + 1));
    if (Has({"all_proxy", "http_proxy", "https_proxy"}, Lower(name))) {
      if (!value.empty()) proxies.push_back(name);
    } else if (!Has(secrets, name) && (LooksLikeSecretName(name) || !SecretKindOfVariable(name, value).empty())) {
      secrets.push_back(name);
      SetVariable(environment, name, token);
    }
  }
  if (!proxies.empty()) {
    draft.Warn("the rules of the job's proxy (" + Join(proxies, ", ") +
               ") are not read. Set network.mode to allowlist, and list the names that it should let through under "
               "allowed_domains");
  }
  // Only a variable that is passed through can carry cellcheck's own token.
  const Strings passed = secrets.empty() ? Strings{} : TRY(read(environment));
  Strings granted;
  for (const std::string& name : secrets) {
    if (Has(passed, name + "=" + token) || Has(passed, name)) {
      granted.push_back("{name: " + YamlScalar(name) + "}");
    } else {
      draft.Warn(name +
                 " looks like a secret, and is not granted. If the job is meant to have it, pass it through from "
                 "the caller's variable of that name, and list it under credentials");
    }
  }
  if (!granted.empty()) draft.Set(clause::kCredentials, "[" + Join(granted, ", ") + "]");
  return {};
}

void WarnOfSharedVolume(const RunMount& mount, ContractDraft& draft) {
  draft.Warn("the " + mount.type + " at " + mount.target +
             " is not granted, as all jobs share it. If that is meant, "
             "waive what a run reports of it");
}

void WarnOfNamedUser(const std::string& user, ContractDraft& draft) {
  if (user.empty() || ParseInteger(user.substr(0, user.find(':'))).value_or(0) > 0) return;
  draft.Warn("the user `" + user +
             "` is not taken over: the contract accepts any user but root, until you give identity.uid");
}

void WarnOfServiceKeys(const Json& model, const std::string& service, ContractDraft& draft) {
  const Json& settings = Member(model, "services", service);
  for (const auto& item : settings.items()) {
    const std::string warning = WarningForServiceKey(item.key(), item.value());
    if (!warning.empty()) draft.Warn(warning);
  }
  for (const RunMount& mount : MountsOfService(settings)) {
    if (mount.type == "bind" || mount.type == "tmpfs" || mount.source.empty()) continue;
    WarnOfSharedVolume(mount, draft);
  }
  for (const Json& secret : Member(settings, "secrets")) {
    const std::string target = TextOf(Member(secret, secret.contains("target") ? "target" : "source"));
    draft.Warn("the secret at " + JoinPath("/run/secrets", target) +
               " is not granted. If the job is meant to have it, list it under credentials as {file: PATH}");
  }
  for (const std::string& network : KeysOf(Member(settings, "networks"))) {
    if (Member(model, "networks", network, "internal") == true) continue;
    draft.Warn("the network " + network +
               " is not internal, and the contract grants no way out. If the job needs one, "
               "change network.mode");
  }
}

}  // namespace cellcheck
