#include "adapters/pod/own_pod.h"

#include <algorithm>

#include "core/os/path.h"

namespace cellcheck {
namespace {

// A pod's containers idle until this file appears in the folder that they are given.
constexpr const char* kEndedFile = "ended";

void CopyMembers(const Json& from, const char* keys, Json& to) {
  for (const std::string& key : Split(keys, ' ')) {
    if (!Member(from, key).is_null()) to[key] = from[key];
  }
}

std::string WhyUnscheduled(const Json& pod) {
  for (const Json& condition : Member(pod, "status", "conditions")) {
    if (Member(condition, "reason") == "Unschedulable") return Printable(TextOf(Member(condition, "message")));
  }
  return "";
}

Json AsPodNamed(Json pod, const std::string& name) {
  pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  pod["metadata"]["name"] = name;
  return pod;
}

// The user's other containers may end by themselves.
bool HasStarted(const Json& pod) {
  const Json& containers = Member(pod, "status", "containerStatuses");
  return !containers.empty() && !Member(pod, "status", "podIP").is_null() &&
         std::ranges::all_of(containers, [](const Json& each) { return !Member(each, "state").contains("waiting"); });
}

}  // namespace

Json LoaderContainer(const Json& job_container, const std::string& shared_folder) {
  Json loader{
      {"name", kLoaderContainer},
      {"command", Json::array({kLoaderPath, JoinPath(shared_folder, kEndedFile)})},
      {"workingDir", "/"},
      {"resources",
       {{"requests", {{"cpu", "10m"}, {"memory", "32Mi"}}}, {"limits", {{"cpu", "1"}, {"memory", "256Mi"}}}}},
      {"securityContext",
       {{"allowPrivilegeEscalation", false},
        {"readOnlyRootFilesystem", true},
        {"capabilities", {{"drop", Json::array({"ALL"})}}}}},
      {"volumeMounts", Json::array({{{"name", "cellcheck-loader"}, {"mountPath", kLoaderFolder}, {"readOnly", true}},
                                    {{"name", "cellcheck-kit"}, {"mountPath", shared_folder}}})}};
  CopyMembers(job_container, "image imagePullPolicy", loader);
  CopyMembers(Member(job_container, "securityContext"),
              "runAsUser runAsGroup runAsNonRoot seccompProfile seLinuxOptions", loader["securityContext"]);
  return loader;
}

Json LoaderVolume(const std::string& run_name) {
  return {{"name", "cellcheck-loader"}, {"configMap", {{"name", run_name}, {"defaultMode", 0555}}}};
}

void PinToNode(Json& pod_spec, const std::string& node, bool elsewhere) {
  Json& terms =
      pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
  if (terms.empty()) terms.push_back(Json::object());
  for (Json& term : terms)
    term["matchFields"].push_back(
        {{"key", "metadata.name"}, {"operator", elsewhere ? "NotIn" : "In"}, {"values", Json::array({node})}});
}

Status CheckCanStart(const Json& pod) {
  const Json& status = Member(pod, "status");
  // Room comes free as other cells end.
  const std::string why = WhyUnscheduled(pod);
  if (!why.empty() && !Contains(why, "Insufficient") && !Contains(why, "Too many pods"))
    return Fail("no node takes the pod: " + why, kUnschedulable);
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : Member(status, list)) {
      const Json& stuck =
          Member(container, "state", Member(container, "state").contains("waiting") ? "waiting" : "terminated");
      const std::string reason = TextOf(Member(stuck, "reason"));
      const bool matters = stuck.contains("exitCode")
                               ? Member(container, "name") == kLoaderContainer || reason == "StartError"
                               : Contains(reason, "Err") || Contains(reason, "BackOff") || Contains(reason, "Invalid");
      if (matters)
        return Fail(Printable("the container " + TextOf(Member(container, "name")) + " did not start: " + reason + " " +
                              TextOf(Member(stuck, "message"))));
    }
  }
  if (Member(status, "phase") == "Failed" || Member(pod, "metadata").contains("deletionTimestamp"))
    return Fail(
        Printable("the pod was ended: " + TextOf(Member(status, "reason")) + " " + TextOf(Member(status, "message"))));
  return {};
}

Result<Json> Admit(RunObjects& run, Json pod, const std::string& name) {
  return run.Create(AsPodNamed(std::move(pod), name), true);
}

Json HelperPodSpec(const Json& job_spec, const Json& job_container, const std::string& run_name) {
  Json loader = LoaderContainer(job_container, kHelperFolder);
  Json& security = loader["securityContext"];
  // Some clusters admit only certain ids.
  if (Member(security, "runAsUser").is_null()) CopyMembers(Member(job_spec, "securityContext"), "runAsUser", security);
  if (Member(security, "runAsUser").is_null() || security["runAsUser"] == 0) security["runAsUser"] = kNobodyInPod;
  security.update({{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}});
  Json spec{
      {"restartPolicy", "Never"},
      {"automountServiceAccountToken", false},
      {"enableServiceLinks", false},
      {"activeDeadlineSeconds", kLongestRunInCluster.count()},
      {"terminationGracePeriodSeconds", 1},
      // Pod Security calls it safe.
      {"securityContext",
       {{"sysctls", Json::array({{{"name", "net.ipv4.ip_unprivileged_port_start"}, {"value", "0"}}})}}},
      {"containers", Json::array({loader})},
      {"volumes", Json::array({LoaderVolume(run_name), {{"name", "cellcheck-kit"}, {"emptyDir", Json::object()}}})}};
  CopyMembers(job_spec, "imagePullSecrets nodeSelector tolerations", spec);
  CopyMembers(Member(job_spec, "affinity"), "nodeAffinity", spec["affinity"]);
  return spec;
}

Status OwnPod::Start(Json pod, Millis patience, int cancel, bool waits_for_cpu) {
  may_exist_ = true;
  TRY(run_.Create(AsPodNamed(std::move(pod), name_)));
  Status started = run_.Api().Watch({"pod/" + name_}, After(patience), cancel, [&](const Json& state) -> Result<bool> {
    if (Member(state_, "spec", "nodeName").is_null()) scheduled_at_ = Clock::now();
    state_ = state;
    TRY(CheckCanStart(state));
    if (!waits_for_cpu && Contains(WhyUnscheduled(state), "Insufficient cpu"))
      return Fail(WhyUnscheduled(state), kShortOfCpu);
    return HasStarted(state);
  });
  if (!started && started.error().code == ETIMEDOUT)
    return Fail("the pod " + name_ + " did not start within --start-timeout. " + WhyUnscheduled(state_));
  TRY(started);
  loader_ = TRY(LoaderLink::Open(run_.Api(), name_));
  return {};
}

void OwnPod::EndContainers() const {
  if (loader_)
    IgnoreFailure(loader_->Ask(Record("file").Add("path", JoinPath(shared_folder_, kEndedFile)).Add("mode", 0644)));
}

Status OwnPod::Delete(bool wait) {
  if (!may_exist_) return {};
  EndContainers();
  TRY(run_.Api().Text(
      {"delete", "pod/" + name_, "--ignore-not-found", "--grace-period=1", wait ? "--timeout=30s" : "--wait=false"}));
  may_exist_ = false;
  return {};
}

Strings OwnPod::Addresses() const {
  return MapEach(Member(state_, "status", "podIPs"), [](const Json& each) { return TextOf(Member(each, "ip")); });
}

}  // namespace cellcheck
