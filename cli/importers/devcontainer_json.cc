#include <algorithm>

#include "adapters/devcontainer/configuration.h"
#include "cli/importers/deployments.h"
#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// Empty if it is taken over, or says nothing of confinement.
std::string WarningForDevcontainerKey(const std::string& key, const Json& value) {
  static const Strings silent = Split(
      "$schema appPort build containerEnv containerUser context customizations dockerComposeFile dockerFile "
      "hostRequirements image init mounts name otherPortsAttributes overrideCommand overrideFeatureInstallOrder "
      "portsAttributes remoteEnv remoteUser runArgs runServices service shutdownAction updateRemoteUserUID "
      "userEnvProbe waitFor workspaceFolder workspaceMount",
      ' ');
  if (Has(silent, key) || value == false || value.empty()) return "";
  if (Has({"capAdd", "privileged", "securityOpt"}, key))
    return "`" + key + ": " + Join(TextsOf(value), ", ") + "` is not granted, so a run reports what it opens";
  if (Has(LifecycleKeys(), key))
    return "`" + key +
           "` is not read, but each cell runs it. If it sets a firewall, say under `network` what that is meant to "
           "allow";
  if (key == "initializeCommand")
    return "`initializeCommand` is not read, and no run runs it, since it runs on the host";
  if (key == "features") return "what the `features` add is not granted: " + Join(KeysOf(value), ", ");
  if (key == "forwardPorts") return "`forwardPorts` is not granted. The editor forwards those, and no run does";
  return "`" + key + "` is not taken over, as a contract has no such key";
}

Result<Strings> VariablesOfDevcontainer(const DevcontainerSource& source, const Strings& environment) {
  const Json configuration = TRY(source.Read(environment));
  Strings variables = UsesCompose(configuration)
                          ? TRY(VariablesOfService(TRY(source.Compose(configuration)), environment))
                          : TRY(RunLineOfDevcontainer(configuration)).Values("env");
  for (const char* key : {"containerEnv", "remoteEnv"}) Append(variables, EntriesOf(Member(configuration, key)));
  return variables;
}

}  // namespace

bool IsDevcontainerFile(const SandboxFile& file) {
  const auto has = [&](const std::string& key) { return HasJsonKey(file, key); };
  return NameOf(file.path).ends_with("devcontainer.json") || std::ranges::any_of(LifecycleKeys(), has) ||
         has("remoteUser") || has("dockerComposeFile") || has("runArgs");
}

Result<DerivedContract> DeriveFromDevcontainer(const std::string& path) {
  const DevcontainerSource source = TRY(DevcontainerSource::Find(path));
  const Json configuration = TRY(source.Read(CurrentEnvironment()));
  RunLine line = TRY(RunLineOfDevcontainer(configuration));
  Json model;
  if (UsesCompose(configuration)) {
    const ComposeSource compose = TRY(source.Compose(configuration));
    model = TRY(compose.ReadJob(CurrentEnvironment()));
    const RunLine service = RunLineOfService(model, compose.line);
    line.image = service.image;
    for (const RunOption& option : service.options) {
      if (!IsNamedAsInCompose(option)) line.options.push_back(option);
    }
  }
  for (const char* key : {"containerUser", "remoteUser"}) {
    if (configuration.contains(key)) line.options.push_back(MakeRunOption("user", TextOf(Member(configuration, key))));
  }
  // The workspace is the project, wherever this is called from, so its mounts are not a run line's.
  std::vector<RunMount> mounts;
  std::erase_if(line.options, [&](const RunOption& option) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type != "tmpfs") mounts.push_back(*mount);
    return option.name == "env" || (mount && mount->type != "tmpfs");
  });
  ContractDraft draft = TRY(DraftFromRunLine(line.Words()));
  draft.SetOrigin("a dev container");
  WarnOfNamedUser(line.Value("user").value_or(""), draft);
  for (const RunMount& mount : mounts) {
    if (mount.type != "bind") {
      if (!mount.source.empty() && !Contains(mount.source, "${devcontainerId}")) WarnOfSharedVolume(mount, draft);
      continue;
    }
    const std::string folder = NormalizePath(JoinPath(source.project, mount.source));
    const char* key = mount.read_only ? clause::kReadonlyInputs : clause::kWritablePaths;
    if (IsWithin(source.project, folder)) draft.Add(key, "./");
    if (!IsWithin(folder, source.project)) {
      draft.Warn("the mount of " + folder + " is not granted, as it is not a part of the project");
    } else if (folder != source.project) {
      draft.Add(key, ContractPath{.path = RelativeTo(folder, source.project), .folder = IsFolder(folder)}.Text());
    }
  }
  draft.Set(clause::kDestroyRuntime, "false");
  draft.Comment(clause::kDestroyRuntime, "A dev container and its volumes live on when a command in it has ended.");
  TRY(AddJobVariables([&](const Strings& environment) { return VariablesOfDevcontainer(source, environment); }, draft));
  for (const auto& item : configuration.items()) {
    const std::string warning = WarningForDevcontainerKey(item.key(), item.value());
    if (!warning.empty()) draft.Warn(warning);
  }
  if (!model.is_null()) WarnOfServiceKeys(model, TextOf(Member(configuration, "service")), draft);
  return DerivedContract{draft, {.devcontainer = path}};
}

}  // namespace cellcheck
