#include "adapters/pod/fields.h"

namespace cellcheck {
namespace {

constexpr const char* kPlainFields =
    "hostPID hostIPC hostNetwork automountServiceAccountToken enableServiceLinks runtimeClassName "
    "terminationGracePeriodSeconds "
    "securityContext.supplementalGroups securityContext.fsGroup securityContext.seccompProfile "
    "container.securityContext.privileged container.securityContext.allowPrivilegeEscalation "
    "container.securityContext.readOnlyRootFilesystem container.securityContext.runAsUser "
    "container.securityContext.runAsGroup container.securityContext.capabilities.add "
    "container.securityContext.capabilities.drop container.securityContext.seccompProfile "
    "container.securityContext.procMount container.resources.limits.cpu container.resources.limits.memory "
    "container.resources.requests.cpu container.resources.requests.memory activeDeadlineSeconds";

Json& JobContainer(Manifest& manifest) { return manifest.Template()["spec"]["containers"][manifest.container]; }

// The object that the field's path starts from.
std::pair<Json*, Json::json_pointer> PlaceOfField(Manifest& manifest, const std::string& field) {
  const bool of_container = field.starts_with("container.");
  Json& top = field == "activeDeadlineSeconds" ? manifest.DeadlineHolder()
              : of_container                   ? JobContainer(manifest)
                                               : manifest.Template()["spec"];
  return {&top, Json::json_pointer("/" + ReplaceAll(field.substr(of_container ? field.find('.') + 1 : 0), ".", "/"))};
}

void EraseNamed(Json& holder, const char* list, const std::string& name) {
  if (!Member(holder, list).is_array()) return;
  std::erase_if(holder[list].get_ref<Json::array_t&>(), [&](const Json& item) { return Member(item, "name") == name; });
  if (holder[list].empty()) holder.erase(list);
}

void SetVolume(Manifest& manifest, const std::string& name, Json volume) {
  Json& spec = manifest.Template()["spec"];
  const auto mounts_it = [&](const Json& container) {
    return std::ranges::any_of(Member(container, "volumeMounts"),
                               [&](const Json& mount) { return Member(mount, "name") == name; });
  };
  if (volume.is_null()) {
    EraseNamed(JobContainer(manifest), "volumeMounts", name);
    if (std::ranges::any_of(spec["containers"], mounts_it) ||
        std::ranges::any_of(Member(spec, "initContainers"), mounts_it))
      return;
  } else if (!mounts_it(JobContainer(manifest))) {
    JobContainer(manifest)["volumeMounts"].push_back({{"name", name}, {"mountPath", volume["mountPath"]}});
  }
  EraseNamed(spec, "volumes", name);
  if (volume.is_null()) return;
  volume.erase("mountPath");
  volume.erase("readOnly");
  volume["name"] = name;
  spec["volumes"].push_back(volume);
}

void AddDenyAllPolicy(Manifest& manifest) {
  const std::string name(Trim(ReplaceAll(NameIn(manifest.objects[manifest.workload]) + "-deny-all", "--", "-")));
  Json& labels = manifest.Template()["metadata"]["labels"];
  if (labels.empty()) labels["network"] = name;
  Json policy{
      {"apiVersion", "networking.k8s.io/v1"},
      {"kind", "NetworkPolicy"},
      {"metadata", {{"name", name}}},
      {"spec", {{"podSelector", {{"matchLabels", labels}}}, {"policyTypes", Json::array({"Ingress", "Egress"})}}}};
  if (const std::string space = NamespaceFor({}, manifest); !space.empty()) policy["metadata"]["namespace"] = space;
  manifest.objects.push_back(std::move(policy));
}

}  // namespace

Strings FieldsOf(Manifest manifest) {
  Strings fields;
  for (const std::string& field : Split(kPlainFields, ' ')) {
    const auto [top, path] = PlaceOfField(manifest, field);
    if (top->contains(path)) fields.push_back(field + "=" + top->at(path).dump());
  }
  for (const Json& mount : Member(JobContainer(manifest), "volumeMounts")) {
    const std::string name = TextOf(Member(mount, "name"));
    Json shown{{"mountPath", Member(mount, "mountPath")}};
    if (Member(mount, "readOnly") == true) shown["readOnly"] = true;
    const Json volume = VolumeNamed(manifest.Template()["spec"], name);
    // The other kinds may have a secret among their settings.
    for (const std::string& kind : KeysOf(volume)) {
      if (kind != "name") shown[kind] = Has({"emptyDir", "hostPath"}, kind) ? volume[kind] : Json::object();
    }
    fields.push_back("volumes[" + name + "]=" + shown.dump());
  }
  for (const Json& variable : Member(JobContainer(manifest), "env"))
    fields.push_back("env[" + TextOf(Member(variable, "name")) + "]={}");
  return fields;
}

void SetField(Manifest& manifest, const std::string& field, Json value) {
  const std::string inner =
      field.ends_with(']') ? field.substr(field.find('[') + 1, field.size() - field.find('[') - 2) : "";
  if (field.starts_with("volumes[")) return SetVolume(manifest, inner, std::move(value));
  if (field.starts_with("env[")) return EraseNamed(JobContainer(manifest), "env", inner);
  if (field == "NetworkPolicy") return AddDenyAllPolicy(manifest);
  const auto [top, path] = PlaceOfField(manifest, field);
  if (!value.is_null()) {
    (*top)[path] = std::move(value);
  } else if (top->contains(path)) {
    (*top)[path.parent_pointer()].erase(path.back());
  }
}

}  // namespace cellcheck
