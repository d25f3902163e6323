// A contract from a Kubernetes workload.
#include <algorithm>

#include "adapters/pod/companions.h"
#include "adapters/pod/policies.h"
#include "adapters/pod/quantity.h"
#include "cli/importers/kinds.h"
#include "core/contract/contract.h"
#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

void DerivePodLimits(const Manifest& manifest, const Json& container, ContractDraft& draft) {
  constexpr int64_t kMebibyte = 1 << 20;
  const Json& limits = Member(container, "resources", "limits");
  if (const auto millis = AmountOfQuantity(TextOf(Member(limits, "cpu")), 1000)) draft.Set(clause::kCpuMillis, *millis);
  for (const auto& [name, key] : {std::pair{"memory", clause::kMemoryMb}, {"ephemeral-storage", clause::kDiskMb}}) {
    if (const auto bytes = AmountOfQuantity(TextOf(Member(limits, name)))) draft.Set(key, (*bytes - 1) / kMebibyte + 1);
  }
  if (const std::optional<int64_t> seconds = manifest.ActiveDeadline()) draft.Set(clause::kWallTimeSeconds, *seconds);
}

void DerivePodVolumes(const Json& spec, const Json& container, ContractDraft& draft) {
  const std::string named = NormalizePath(TextOf(Member(container, "workingDir")));
  const std::string workspace = named.starts_with('/') && named != "/" ? named : "/work";
  for (const Json& mount : Member(container, "volumeMounts")) {
    const std::string target = TargetOfMount(mount);
    const Json volume = VolumeNamed(spec, TextOf(Member(mount, "name")));
    const std::string title = "The volume " + TextOf(Member(mount, "name")) + " at " + target;
    const bool is_config = volume.contains("configMap") || volume.contains("downwardAPI");
    if (volume.contains("hostPath")) {
      draft.Warn(title + " is a part of the node, and is not granted.");
    } else if (volume.contains("secret") || volume.contains("projected")) {
      draft.Warn(title + " is not granted. List each file that the job needs under `credentials`, as {file: PATH}.");
    } else if (IsWithin(target, workspace)) {
      const ContractPath path{.path = RelativeTo(target, workspace), .folder = true};
      draft.Add(is_config || Member(mount, "readOnly") == true ? clause::kReadonlyInputs : clause::kWritablePaths,
                path.Text());
    } else if (!is_config && !volume.contains("emptyDir")) {
      draft.Warn(title + " outlasts the Pod and is outside its workingDir, so it is not granted.");
    }
    if (const std::string size = TextOf(Member(volume, "emptyDir", "sizeLimit")); !size.empty())
      draft.Comment(clause::kDiskMb, title + " has a sizeLimit of " + size + ". disk_mb is for all of them together.");
  }
}

void WarnOfPodRules(const Manifest& manifest, const Json& container, ContractDraft& draft) {
  const Json pod = manifest.Template();
  for (const Json& variable : Member(container, "env")) {
    const std::string name = TextOf(Member(variable, "name"));
    if (Member(variable, "valueFrom").contains("secretKeyRef") || LooksLikeSecretName(name))
      draft.Warn("The variable " + name + " is not granted. If the job needs it, list it under `credentials`.");
  }
  for (const Json& policy : PoliciesIn(manifest)) {
    for (const char* type : {"Egress", "Ingress"}) {
      const auto rules = RulesFor(std::vector<Json>(1, policy), Member(pod, "metadata", "labels"), type);
      if (rules && !rules->empty())
        draft.Warn("The " + Lower(type) + " rules of the NetworkPolicy " + NameIn(policy) +
                   " are not granted. Say under `network` what the job needs.");
    }
  }
  if (const std::string runtime = TextOf(Member(pod, "spec", "runtimeClassName")); !runtime.empty())
    draft.Warn("Nothing is asked of the RuntimeClass " + runtime +
               ". To demand a kernel of its own, set isolation.kernel.");
  if (Member(pod, "spec", "automountServiceAccountToken") != false)
    draft.Comment(clause::kCredentials, "The service account's token is not granted.");
}

}  // namespace

bool IsKubernetesManifest(const SandboxFile& file) {
  const auto has_key = [&](const std::string& key) {
    return HasJsonKey(file, key) || std::ranges::any_of(Split(file.text, '\n'), [&](const std::string& line) {
             return line.starts_with(key + ":");
           });
  };
  return has_key("apiVersion") && has_key("kind");
}

Result<DerivedContract> DeriveFromPod(const PodChoice& choice) {
  const Manifest manifest = TRY(LoadManifest(choice));
  const Json spec = manifest.Template()["spec"];
  const Json& container = spec["containers"][manifest.container];
  ContractDraft draft("the Kubernetes workload " + manifest.WorkloadName());
  const auto id = [&](const char* field) {
    const Json& own = Member(container, "securityContext", field);
    return TextOf(own.is_null() ? Member(spec, "securityContext", field) : own);
  };
  draft.SetUser(id("runAsUser") + ":" + id("runAsGroup"));
  DerivePodLimits(manifest, container, draft);
  DerivePodVolumes(spec, container, draft);
  WarnOfPodRules(manifest, container, draft);
  draft.AddContainerDemands();
  return DerivedContract{std::move(draft), {.pod = choice}};
}

}  // namespace cellcheck
