#include "adapters/pod/node_jobs.h"

#include <algorithm>

#include "adapters/pod/manifest.h"
#include "adapters/pod/own_pod.h"
#include "core/formats/base64.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// In this time a harness that is told to stop removes its own pods.
constexpr int kSecondsToWindDown = 30;

const Json& StateOfHarness(const Json& pod) {
  const Json& containers = Member(pod, "status", "containerStatuses");
  return containers.empty() ? containers : Member(containers[0], "state");
}

// The kubelet reads `$(NAME)` as a variable.
std::string Unexpanded(const std::string& argument) { return ReplaceAll(argument, "$", "$$"); }

}  // namespace

Result<Strings> NodesToTest(const Kubectl& api, const std::string& selector, const Json& pod_spec) {
  const std::string labels = selector.empty() ? Join(EntriesOf(Member(pod_spec, "nodeSelector")), ",") : selector;
  Strings nodes =
      Split(TRY(api.Text({"get", "nodes", "--selector=" + labels, "-o", "jsonpath={.items[*].metadata.name}"})), ' ');
  if (nodes.empty()) return Fail("no node has the labels `" + labels + "`");
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

Json NodeJobs::PodSpecFor(const std::string& name, const std::string& node) const {
  Strings arguments = MapEach(plan_.arguments, Unexpanded);
  Append(arguments, {"--node", node});
  Json harness{{"name", "harness"},
               {"image", plan_.image},
               {"args", arguments},
               {"workingDir", kJobInputs},
               {"env", Json::array({{{"name", "HOME"}, {"value", "/tmp"}}})},
               {"resources",
                {{"requests", {{"cpu", "50m"}, {"memory", "128Mi"}}}, {"limits", {{"cpu", "2"}, {"memory", "2Gi"}}}}},
               {"securityContext",
                {{"runAsUser", kNobodyInPod},
                 {"runAsNonRoot", true},
                 {"allowPrivilegeEscalation", false},
                 {"readOnlyRootFilesystem", true},
                 {"capabilities", {{"drop", Json::array({"ALL"})}}},
                 {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
               {"volumeMounts", Json::array({{{"name", "inputs"}, {"mountPath", kJobInputs}, {"readOnly", true}},
                                             {{"name", "temp"}, {"mountPath", "/tmp"}}})}};
  Json spec{{"restartPolicy", "Never"},
            {"serviceAccountName", plan_.service_account},
            {"automountServiceAccountToken", true},
            {"enableServiceLinks", false},
            {"terminationGracePeriodSeconds", kSecondsToWindDown},
            {"volumes", Json::array({{{"name", "inputs"}, {"secret", {{"secretName", name}}}},
                                     {{"name", "temp"}, {"emptyDir", Json::object()}}})}};
  if (plan_.is_agent) {
    harness["securityContext"] = {{"privileged", true}, {"runAsUser", 0}};
    spec.update({{"hostPID", true},
                 {"hostIPC", true},
                 {"hostNetwork", true},
                 {"tolerations", Json::array({{{"operator", "Exists"}}})}});
    PinToNode(spec, node);
  }
  spec["containers"] = Json::array({harness});
  return spec;
}

Result<std::unique_ptr<NodeJobs>> NodeJobs::Open(const Kubectl& api, NodeJobPlan plan, const Janitor* janitor) {
  std::unique_ptr<NodeJobs> jobs(new NodeJobs(std::move(plan)));
  const std::string name = "cellcheck-" + RandomHex(12);
  const Json spec = jobs->PodSpecFor(name, "any");
  // A Job would only keep trying to make its pod.
  TRY(While("the cluster refuses the harness's pod",
            api.Create({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", {{"name", name}}}, {"spec", spec}}, true)));
  jobs->objects_ = TRY(RunObjects::Open(api, name, spec, janitor));
  Json inputs{{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", name}}}};
  for (const auto& [file, content] : jobs->plan_.files) inputs["data"][file] = ToBase64(content);
  TRY(jobs->objects_->Create(inputs));
  TRY(jobs->objects_->CreateFreePolicy());
  return jobs;
}

Result<std::string> NodeJobs::Run(const std::string& node, size_t number, int cancel) {
  const Kubectl& api = objects_->Api();
  const std::string name = objects_->Name() + "-" + std::to_string(number);
  const Json labels{{kRunLabel, objects_->Name()}, {kRoleLabel, "harness"}, {kFreeLabel, "yes"}};
  const Json pod{{"metadata", {{"labels", labels}}}, {"spec", PodSpecFor(objects_->Name(), node)}};
  TRY(objects_->Create({{"apiVersion", "batch/v1"},
                        {"kind", "Job"},
                        {"metadata", {{"name", name}}},
                        {"spec", {{"backoffLimit", 0}, {"template", pod}}}}));
  Json last;
  const auto await = [&](Deadline deadline, const char* state) {
    return api.Watch({"pods", "--selector=job-name=" + name}, deadline, cancel, [&](const Json& now) -> Result<bool> {
      last = now;
      if (StateOfHarness(now).contains(state) || StateOfHarness(now).contains("terminated")) return true;
      TRY(CheckCanStart(now));
      return false;
    });
  };
  TRY(While("starting the Job " + name, await(After(plan_.start_timeout), "running")));
  TRY(While("waiting for the Job " + name, await(After(kLongestRunInCluster), "terminated")));
  const std::string log = TRY(api.Text({"logs", NameIn(last)}));
  return log.empty() ? Printable(TextOf(Member(StateOfHarness(last), "terminated", "message"))) : log;
}

}  // namespace cellcheck
