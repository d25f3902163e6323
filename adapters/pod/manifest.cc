#include "adapters/pod/manifest.h"

#include <unistd.h>

#include <map>

#include "core/formats/decode.h"
#include "core/formats/yaml_tree.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// Where each kind of workload has its Pod's template.
const std::map<std::string, std::string>& TemplatePlaces() {
  static const std::map<std::string, std::string> places{{"Pod", ""},
                                                         {"Job", "/spec/template"},
                                                         {"CronJob", "/spec/jobTemplate/spec/template"},
                                                         {"Deployment", "/spec/template"},
                                                         {"StatefulSet", "/spec/template"},
                                                         {"DaemonSet", "/spec/template"},
                                                         {"ReplicaSet", "/spec/template"},
                                                         {"SandboxTemplate", "/spec/podTemplate"},
                                                         {"Sandbox", "/spec/podTemplate"}};
  return places;
}

// The adapter edits these, so they must be what they seem. The API judges the rest.
Status CheckShape(const Json& value, const std::string& key) {
  static const Strings lists = Split(
      "containers initContainers volumes volumeMounts env envFrom ports readinessGates "
      "tolerations nodeSelectorTerms matchFields imagePullSecrets sources",
      ' ');
  static const Strings maps = Split(
      "metadata labels annotations spec securityContext resources limits capabilities "
      "affinity nodeAffinity emptyDir podSelector matchLabels",
      ' ');
  const auto is_map = [](const Json& item) { return item.is_object(); };
  if (value.is_null()) return {};
  if (Has(lists, key) && !(value.is_array() && std::ranges::all_of(value, is_map)))
    return Fail("`" + key + "` must be a list of maps");
  if (Has(maps, key) && !value.is_object()) return Fail("`" + key + "` must be a map");
  if (!value.is_structured() || Has({"labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes"}, key))
    return {};
  for (const auto& item : value.items()) TRY(CheckShape(item.value(), value.is_object() ? item.key() : ""));
  return {};
}

Result<Manifest> ChooseContainer(std::vector<Json> objects, const std::string& wanted) {
  Manifest manifest{std::move(objects)};
  Strings all;
  std::vector<std::pair<size_t, size_t>> chosen;
  for (manifest.workload = 0; manifest.workload < manifest.objects.size(); ++manifest.workload) {
    const Json& object = manifest.objects[manifest.workload];
    if (IsNetworkPolicy(object)) TRY(While("the policy " + NameIn(object), CheckShape(object, "")));
    const auto place = TemplatePlaces().find(KindOf(object));
    if (place == TemplatePlaces().end()) continue;
    if (!object.contains(Json::json_pointer(place->second + "/spec/containers/0/name")))
      return Fail(manifest.WorkloadName() + " has no container");
    const Json& pod = manifest.Template();
    TRY(While(manifest.WorkloadName(), CheckShape(pod, "")));
    const std::string usual = TextOf(Member(pod, "metadata", "annotations", "kubectl.kubernetes.io/default-container"));
    for (size_t index = 0; const Json& container : pod["spec"]["containers"]) {
      const std::string name = TextOf(Member(container, "name"));
      all.push_back(NameIn(object) + "/" + name);
      if (wanted.empty() ? usual.empty() || usual == name : wanted == name || wanted == all.back())
        chosen.emplace_back(manifest.workload, index);
      ++index;
    }
  }
  if (all.empty()) return Fail("it has no Pod, Job, Deployment, SandboxTemplate or other workload");
  if (chosen.size() != 1) return Fail("name the job's container with --container, as one of: " + Join(all, ", "));
  std::tie(manifest.workload, manifest.container) = chosen[0];
  return manifest;
}

}  // namespace

std::string KindOf(const Json& object) { return TextOf(Member(object, "kind")); }

std::string NameIn(const Json& object) {
  const Json& name = Member(object, "metadata", "name");
  return TextOf(name.is_null() ? Member(object, "metadata", "generateName") : name);
}

bool IsNetworkPolicy(const Json& object) {
  return KindOf(object) == "NetworkPolicy" && TextOf(Member(object, "apiVersion")).starts_with("networking.k8s.io/");
}

Json& Manifest::Template() {
  return objects[workload][Json::json_pointer(TemplatePlaces().at(KindOf(objects[workload])))];
}

Json& Manifest::DeadlineHolder() {
  const std::string kind = KindOf(objects[workload]);
  Json& own = objects[workload]["spec"];
  return kind == "Job" ? own : kind == "CronJob" ? own["jobTemplate"]["spec"] : Template()["spec"];
}

std::optional<int64_t> Manifest::ActiveDeadline() const {
  Manifest copy = *this;
  const auto in = [](const Json& spec) { return ParseInteger(TextOf(Member(spec, "activeDeadlineSeconds"))); };
  const std::optional<int64_t> outer = in(copy.DeadlineHolder());
  const std::optional<int64_t> inner = in(copy.Template()["spec"]);
  return outer && inner ? std::min(outer, inner) : outer ? outer : inner;
}

std::string Manifest::WorkloadName() const {
  return Lower(KindOf(objects[workload])) + "/" + NameIn(objects[workload]);
}

bool IsLiveWorkload(const std::string& source) {
  const Strings parts = Split(source, '/');
  if (parts.size() != 2 || source.starts_with('/') || Exists(source)) return false;
  // As in "jobs.batch/NAME".
  const std::string kind = Lower(parts[0].substr(0, parts[0].find('.')));
  const auto is_it = [&](const auto& known) {
    const std::string name = Lower(known.first);
    return Has({name, name + "s", name + "es"}, kind);
  };
  return Has({"po", "cj", "deploy", "sts", "ds", "rs"}, kind) || std::ranges::any_of(TemplatePlaces(), is_it);
}

Result<std::string> ManifestText(const std::string& source) {
  if (source != "-") return DecodeText(TRY(ReadFile(source, kLargestYamlFile)), source);
  static const Result<std::string> piped = ReadUpTo(STDIN_FILENO, kLargestYamlFile + 1);
  if (piped && piped->size() > kLargestYamlFile) return Fail("the manifest on stdin is larger than 4 MiB");
  return DecodeText(TRY(Result<std::string>(piped)), "stdin");
}

Result<Manifest> LoadManifest(const PodChoice& choice) {
  const auto load = [&]() -> Result<Manifest> {
    if (!choice.text.empty()) return ChooseContainer(TRY(ObjectsInManifest(choice.text)), choice.container);
    if (!IsLiveWorkload(choice.source))
      return ChooseContainer(TRY(ObjectsInManifest(TRY(ManifestText(choice.source)))), choice.container);
    std::vector<Json> objects;
    objects.push_back(TRY(TRY(Kubectl::Open(choice.context, choice.in_namespace)).Object({"get", choice.source})));
    objects[0].erase("status");
    for (const char* key : {"uid", "resourceVersion", "creationTimestamp", "generation"})
      objects[0]["metadata"].erase(key);
    return ChooseContainer(std::move(objects), choice.container);
  };
  return While(choice.source == "-" ? "the manifest on stdin" : choice.source, load());
}

std::string NamespaceFor(const PodChoice& choice, const Manifest& manifest) {
  return choice.in_namespace.empty() ? TextOf(Member(manifest.objects[manifest.workload], "metadata", "namespace"))
                                     : choice.in_namespace;
}

std::string AccountOf(const Json& pod_spec) {
  const Json& name = Member(pod_spec, "serviceAccountName");
  return TextOf(name.is_null() ? Member(pod_spec, "serviceAccount") : name);
}

std::string TargetOfMount(const Json& mount) {
  return NormalizePath(JoinPath("/", TextOf(Member(mount, "mountPath"))));
}

Json VolumeNamed(const Json& pod_spec, const std::string& name) {
  for (const Json& volume : Member(pod_spec, "volumes")) {
    if (Member(volume, "name") == name) return volume;
  }
  return {};
}

bool OutlivesPod(const Json& volume) {
  return std::ranges::any_of(KeysOf(volume), [](const std::string& kind) {
    return !Has({"name", "emptyDir", "configMap", "secret", "projected", "downwardAPI", "ephemeral", "image"}, kind);
  });
}

}  // namespace cellcheck
