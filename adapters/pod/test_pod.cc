#include "adapters/pod/test_pod.h"

#include <algorithm>

#include "adapters/pod/own_pod.h"
#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

void EraseItems(Json& holder, const char* list, const std::function<bool(const Json&)>& unwanted) {
  if (Member(holder, list).is_array()) std::erase_if(holder[list].get_ref<Json::array_t&>(), unwanted);
}

// The API adds it to a live Pod, and adds it again to ours if the settings still ask for it.
void RemoveInjectedToken(Json& spec) {
  const auto is_injected = [](const Json& item) {
    return TextOf(Member(item, "name")).starts_with("kube-api-access-");
  };
  EraseItems(spec, "volumes", is_injected);
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) EraseItems(container, "volumeMounts", is_injected);
  }
}

}  // namespace

TestPod::TestPod(const Manifest& manifest, const Contract& contract, const std::string& run_name,
                 const CopyNames& renamed)
    : contract_(contract), spec_(manifest.Template()["spec"]) {
  const Json& workload = manifest.objects[manifest.workload];
  if (KindOf(workload) == "Pod" && Member(spec_, "automountServiceAccountToken") != false) RemoveInjectedToken(spec_);
  UseCopies(spec_, renamed);
  if (const auto account = renamed.find("ServiceAccount/" + AccountOf(spec_)); account != renamed.end()) {
    spec_.erase("serviceAccount");
    spec_["serviceAccountName"] = account->second;
  }
  StandInForClaims(workload);
  container_ = spec_["containers"][manifest.container];
  spec_["containers"].erase(manifest.container);
  edits_.push_back("the container " + TextOf(container_["name"]) + " runs the probe in place of its command");
  if (Member(container_, "command").empty()) {
    untested_.push_back({clause::kCredentials,
                         "The image's entrypoint did not run, so a variable that it sets was not seen.",
                         "Name the job in the container's `command`, if it needs no entrypoint."});
  }
  container_.erase("args");
  Drop(container_, "livenessProbe readinessProbe startupProbe lifecycle restartPolicy restartPolicyRules",
       "as its own program does not run");
  DetachFromControllers(manifest);

  workspace_ = NormalizePath(TextOf(Member(container_, "workingDir")));
  if (!workspace_.starts_with('/') || workspace_ == "/") {
    container_["workingDir"] = workspace_ = "/work";
    edits_.emplace_back("its workingDir is /work");
  }
  // Outer paths first, so that an inner one sees whether it is covered.
  std::map<std::string, ContractPath> paths;
  for (const ContractPaths* list : {&contract.filesystem.writable_paths, &contract.filesystem.readonly_inputs}) {
    for (const ContractPath& path : *list) {
      if (path.InWorkspace()) paths[path.path] = path;
    }
  }
  Strings places;
  for (const auto& [name, path] : paths) {
    places.push_back(NormalizePath(JoinPath(workspace_, name)));
    ProvidePath(path, places.back());
  }
  ShareWorkspaceVolumes(places);
  MakeMountPointsInInputs();
  spec_["volumes"].push_back(LoaderVolume(run_name));
  spec_["volumes"].push_back({{"name", "cellcheck-kit"}, {"emptyDir", Json::object()}});
  edits_.emplace_back("a container on the same image, and two volumes, bring the probe and the workspace's files");
}

void TestPod::Drop(Json& holder, const char* keys, const char* why) {
  Strings dropped = Split(keys, ' ');
  std::erase_if(dropped, [&](const std::string& key) { return !holder.is_object() || holder.erase(key) == 0; });
  if (!dropped.empty()) edits_.push_back("it has no " + Join(dropped, " or ") + ", " + why);
}

void TestPod::DetachFromControllers(const Manifest& manifest) {
  const Json theirs = Member(manifest.Template(), "metadata");
  metadata_ = {{"labels", Json::object()}, {"annotations", Member(theirs, "annotations")}};
  if (!Member(theirs, "labels").is_null()) metadata_["labels"] = theirs["labels"];
  Drop(metadata_["labels"], "controller-uid batch.kubernetes.io/controller-uid", "so that no Job counts it");
  // A policy may select by them, and the Job's controller would add them.
  const Json& workload = manifest.objects[manifest.workload];
  if (KindOf(workload) == "Job" && Member(workload, "metadata").contains("name")) {
    for (const char* label : {"job-name", "batch.kubernetes.io/job-name"})
      metadata_["labels"][label] = NameIn(workload);
  }
  for (const char* key : {"nodeName", "ephemeralContainers", "priority", "overhead", "schedulingGates"})
    spec_.erase(key);
  Drop(spec_, "topologySpreadConstraints", "as all cells run on one node");
  Drop(spec_["affinity"], "podAntiAffinity", "as all cells run on one node");
  spec_["restartPolicy"] = "Never";
  spec_["readinessGates"].push_back({{"conditionType", "cellcheck-never-ready"}});
  edits_.emplace_back("it is a bare Pod that never restarts, and never becomes ready for a Service");
  if (manifest.ActiveDeadline()) edits_.emplace_back("activeDeadlineSeconds counts from the probe's start");
  spec_["activeDeadlineSeconds"] = 3600 + manifest.ActiveDeadline().value_or(0);

  // Two cells cannot have one port of the node, and it would take the real pods' traffic.
  bool published = false;
  const auto unpublish = [&](Json& container) {
    EraseItems(container, "ports", [&](const Json& port) {
      const bool of_node = port.contains("hostPort") || Member(spec_, "hostNetwork") == true;
      published = published || of_node;
      return of_node;
    });
  };
  unpublish(container_);
  for (const char* kind : {"containers", "initContainers"}) {
    if (!spec_.contains(kind)) continue;
    for (Json& container : spec_[kind]) unpublish(container);
  }
  if (!published) return;
  edits_.emplace_back("it has no port on the node");
  untested_.push_back({clause::kInbound, "The Pod's ports on the node were left out.", "Remove each hostPort."});
}

void TestPod::UseCopies(Json& value, const CopyNames& renamed) {
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    const std::string key = value.is_object() ? item.key() : "";
    const char* kind = key.starts_with("configMap")                             ? "ConfigMap/"
                       : key.starts_with("secret") || key == "imagePullSecrets" ? "Secret/"
                                                                                : nullptr;
    const auto rename = [&](Json& reference) {
      for (const char* field : {"name", "secretName"}) {
        const auto copy = renamed.find(kind + TextOf(Member(reference, field)));
        if (copy != renamed.end()) reference[field] = copy->second;
      }
    };
    if (kind == nullptr) {
      UseCopies(item.value(), renamed);
    } else if (item.value().is_array()) {
      std::ranges::for_each(item.value(), rename);
    } else {
      rename(item.value());
    }
  }
}

void TestPod::ProvidePath(const ContractPath& path, const std::string& place) {
  const bool writable = contract_.MayWrite(path);
  const auto covers = [&](const Json& mount) { return IsWithin(place, TargetOfMount(mount)); };
  const auto is_ours = [](const Json& mount) { return TextOf(Member(mount, "name")).starts_with("cellcheck-"); };
  const Json* innermost = nullptr;
  for (const Json& mount : Member(container_, "volumeMounts")) {
    if (covers(mount) && (innermost == nullptr || TargetOfMount(mount).size() > TargetOfMount(*innermost).size()))
      innermost = &mount;
  }
  if (innermost != nullptr && (!is_ours(*innermost) || Member(*innermost, "readOnly") == !writable)) return;
  // A file cannot be mounted before it exists.
  const std::string target = path.folder || path.path.empty() ? place : ParentOf(place);
  if (innermost != nullptr && TargetOfMount(*innermost) == target) return;
  const std::string name = "cellcheck-" + std::to_string(Member(spec_, "volumes").size());
  spec_["volumes"].push_back({{"name", name}, {"emptyDir", Json::object()}});
  container_["volumeMounts"].push_back({{"name", name}, {"mountPath", target}, {"readOnly", !writable}});
  edits_.push_back((writable ? "an emptyDir is at " : "a read-only emptyDir is at ") + target +
                   ", for the contract's " + path.Text());
  if (writable) return;
  untested_.push_back({clause::kReadonlyInputs,
                       "The Pod has no volume for " + path.Text() + ", so its checks judged a mount of cellcheck's.",
                       "Mount the input at " + target + ", as the real job does."});
}

// A StatefulSet's claims are not among the template's volumes.
void TestPod::StandInForClaims(const Json& workload) {
  for (const Json& claim : Member(workload, "spec", "volumeClaimTemplates")) {
    EraseItems(spec_, "volumes", [&](const Json& volume) { return Member(volume, "name") == NameIn(claim); });
    AddStandIn(NameIn(claim), NameIn(claim));
  }
}

void TestPod::AddStandIn(const std::string& name, const std::string& volume) {
  spec_["volumes"].push_back({{"name", name}, {"emptyDir", Json::object()}});
  stand_ins_.push_back(name);
  edits_.push_back("an emptyDir stands in for the volume " + volume);
  untested_.push_back({clause::kWritablePaths,
                       "An emptyDir stood in for the volume " + volume +
                           ", so what it holds, and what cells share in it, was not seen.",
                       "Give each job an emptyDir there."});
}

// The probe changes the contract's paths, so they may be on no real volume. One that is only below them stays.
void TestPod::ShareWorkspaceVolumes(const Strings& places) {
  if (!container_.contains("volumeMounts")) return;
  for (Json& mount : container_["volumeMounts"]) {
    const std::string target = TargetOfMount(mount);
    const std::string name = TextOf(Member(mount, "name"));
    const bool read_only = Member(mount, "readOnly") == true;
    const Json volume = VolumeNamed(spec_, name);
    const bool is_scratch = volume.contains("emptyDir") || volume.contains("ephemeral");
    const bool covers = std::ranges::any_of(places, [&](const std::string& place) { return IsWithin(place, target); });
    const bool below = std::ranges::any_of(places, [&](const std::string& place) { return IsWithin(target, place); });
    if (covers && !is_scratch) {
      const std::string stand_in = "cellcheck-" + std::to_string(Member(spec_, "volumes").size());
      AddStandIn(stand_in, name);
      mount = {{"name", stand_in}, {"mountPath", target}, {"readOnly", read_only}};
    }
    if (!covers && !(below && is_scratch)) continue;
    Json shared = mount;
    shared.erase("readOnly");
    shared.erase("recursiveReadOnly");
    shared_mounts_.push_back(std::move(shared));
  }
}

// The runtime cannot make one in the job's read-only mount, so the loader mounts the same volume first, read-only.
void TestPod::MakeMountPointsInInputs() {
  const Strings shared = MapEach(shared_mounts_, TargetOfMount);
  const Json mounts = Member(container_, "volumeMounts");
  for (Json mount : mounts) {
    const std::string target = TargetOfMount(mount);
    const auto is_input_above = [&](const Json& other) {
      return Member(other, "readOnly") == true && Has(shared, TargetOfMount(other)) &&
             IsWithin(target, TargetOfMount(other));
    };
    if (Has(shared, target) || std::ranges::none_of(mounts, is_input_above)) continue;
    mount["readOnly"] = true;
    mount.erase("mountPropagation");
    shared_mounts_.push_back(std::move(mount));
    volumes_in_inputs_.push_back(target);
  }
}

Json TestPod::For(const std::string& kit, const Strings& environment, bool free) const {
  Json loader = LoaderContainer(container_, kit);
  Json job = container_;
  job["command"] = loader["command"];
  for (Json mount : loader["volumeMounts"]) {
    mount["readOnly"] = true;
    job["volumeMounts"].push_back(std::move(mount));
  }
  for (const Json& mount : shared_mounts_) loader["volumeMounts"].push_back(mount);
  // The checks follow a decoy, and never the real value.
  for (const Credential& credential : contract_.credentials) {
    const auto is_it = [&](const Json& variable) { return Member(variable, "name") == credential.name; };
    const std::optional<std::string> decoy = FindVariable(environment, credential.name);
    if (!decoy || (std::ranges::none_of(Member(job, "env"), is_it) && Member(job, "envFrom").empty())) continue;
    EraseItems(job, "env", is_it);
    job["env"].push_back({{"name", credential.name}, {"value", *decoy}});
  }
  Json pod{{"metadata", metadata_}, {"spec", spec_}};
  if (free) {
    pod["metadata"]["labels"] = {{kFreeLabel, "yes"}};
    // No policy restricts this pod, so none of the user's programs may run in it.
    pod["spec"]["containers"] = Json::array();
    pod["spec"].erase("initContainers");
  }
  pod["metadata"]["labels"][kRoleLabel] = "cell";
  // The loader is first, so that it makes the mount points that the job gets read-only.
  Json& containers = pod["spec"]["containers"];
  containers.insert(containers.begin(), {loader, job});
  return pod;
}

}  // namespace cellcheck
