#include "adapters/pod/pod.h"

#include <future>

#include "adapters/api/api_cell.h"
#include "adapters/pod/admitted.h"
#include "adapters/pod/companions.h"
#include "adapters/pod/fields.h"
#include "adapters/pod/pod_cell.h"
#include "adapters/pod/policies.h"
#include "adapters/pod/test_pod.h"
#include "adapters/pod/witness_pods.h"
#include "core/net/socket.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// Such a Service sends to a pod that is not ready too.
Status RefuseEagerServices(const Kubectl& api, const Json& labels) {
  const Json services = TRY(api.Object({"get", "services"}));
  for (const Json& service : Member(services, "items")) {
    const Json& selector = Member(service, "spec", "selector");
    if (Member(service, "spec", "publishNotReadyAddresses") == true && !selector.empty() &&
        SelectorMatches({{"matchLabels", selector}}, labels))
      return Fail("the Service " + NameIn(service) +
                  " has publishNotReadyAddresses, and would send its traffic to a test pod; use another --namespace");
  }
  return {};
}

// The decoys of the host are on this machine's own addresses.
std::string NodeOnThisMachine(const Kubectl& api) {
  const Strings own = MapEach(LinkAddresses().value_or(std::vector<IpAddress>{}), &IpAddress::Text);
  const Json nodes = api.Object({"get", "nodes"}).value_or(Json());
  for (const Json& node : Member(nodes, "items")) {
    for (const Json& address : Member(node, "status", "addresses")) {
      if (Has(own, TextOf(Member(address, "address"))) && Member(node, "spec", "taints").empty()) return NameIn(node);
    }
  }
  return "";
}

class PodBackend : public Backend {
 public:
  PodBackend(PodChoice choice, std::optional<Manifest> manifest)
      : choice_(std::move(choice)), manifest_(std::move(manifest)) {
    traits_.adapter_clauses = {clause::kOutputAllowlist, clause::kRetainOutputsOnly};
  }

  BackendTraits Traits() const override { return traits_; }

  Status Prepare(const BackendContext& context) override {
    context_.emplace(context);
    if (!manifest_) manifest_ = TRY(LoadManifest(choice_));
    const Kubectl api = TRY(Kubectl::Open(choice_.context, NamespaceFor(choice_, *manifest_)));
    context.announce("making test pods in " + api.Describe());
    traits_.program = TRY(FindKubectl());
    traits_.pod = {api.Context(), api.Namespace(), manifest_->WorkloadName(), {}, {}, {}, FieldsOf(*manifest_)};
    if (!choice_.node.empty()) traits_.pod->nodes = {choice_.node};
    if (NamespaceFor({}, *manifest_).empty())
      manifest_->objects[manifest_->workload]["metadata"]["namespace"] = api.Namespace();
    const CopyNames copies = NamesOfCopies(*manifest_, name_, api);
    test_pod_.emplace(*manifest_, context.contract, name_, copies);
    traits_.untested = test_pod_->Untested();
    const Json sample = test_pod_->For(kHelperFolder, {}, false);
    TRY(RefuseEagerServices(api, sample["metadata"]["labels"]));

    run_ = TRY(OpenNamespace(api));
    Strings edits = test_pod_->Edits();
    Append(edits, TRY(CreateCompanions(*manifest_, copies, *run_)));
    context.note("how each test pod differs from " + manifest_->WorkloadName() + ": " + Join(edits, "; "));
    const Json admitted = TRY(While("the cluster refuses the pod", Admit(*run_, sample, name_)));
    TRY(StartHelpers(admitted));
    DescribeCluster(admitted);
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    PodCellPlan plan{PodFor(request),
                     TextOf(test_pod_->JobContainer()["name"]),
                     test_pod_->Workspace(),
                     test_pod_->VolumesInInputs(),
                     manifest_->ActiveDeadline(),
                     StartTimeout(),
                     !context_->remote,
                     [this, id = request.run_id](const OwnPod& pod) { helpers_->NoteCell(id, pod.Addresses().at(0)); },
                     context_->note};
    if (request.steps.deadline) plan.deadline = request.steps.deadline->count();
    return StartApiCell(MakePodCell(*run_, request, std::move(plan)), request);
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    Json pod{{"apiVersion", "v1"}, {"kind", "Pod"}};
    pod.update(PodFor(request));
    pod["metadata"]["name"] = name_;
    return ManifestOfObjects(std::vector<Json>(1, pod));
  }

  // A cluster in a sealed stage ends with that stage.
  void Finish() override {
    if (!context_ || context_->sealed) return;
    if (helpers_) helpers_->End();
    const auto close = [](RunObjects* objects) { return objects == nullptr ? Status{} : objects->Close(); };
    auto meanwhile = std::async(std::launch::async, close, elsewhere_.get());
    for (const Status& closed : {close(run_.get()), meanwhile.get()}) {
      if (!closed)
        context_->note("the cluster removes the Job " + name_ +
                       " and all that it owns within a minute; cellcheck could not: " + closed.error().message);
    }
  }

 private:
  Millis StartTimeout() const { return context_->start_timeout.value_or(kPodStartTimeout); }

  Json PodFor(const CellRequest& request) const {
    // A control, or a cell that must reach the witness.
    const bool free =
        request.contract.network.mode == NetworkMode::kOpen && context_->contract.network.mode != NetworkMode::kOpen;
    Json pod = test_pod_->For(request.kit_in_cell, request.environment, free);
    PinToNode(pod["spec"], helpers_->Node());
    return pod;
  }

  Result<std::unique_ptr<RunObjects>> OpenNamespace(const Kubectl& api) const {
    const Json any_pod = HelperPodSpec(test_pod_->Spec(), test_pod_->JobContainer(), name_);
    std::unique_ptr<RunObjects> objects =
        TRY(RunObjects::Open(api, name_, any_pod, context_->sealed ? nullptr : &context_->janitor));
    TRY(objects->CreateLoader());
    if (context_->judges_network || context_->remote) TRY(objects->CreateFreePolicy());
    return objects;
  }

  Result<RunObjects*> OpenOtherNamespace() {
    std::string name = choice_.witness_namespace;
    if (name == run_->Api().Namespace()) return Fail("--witness-namespace names the Pod's own namespace");
    if (name.empty() && !context_->sealed)
      return Fail("it takes --witness-namespace to put a witness pod in another namespace", kNoSuchPeer);
    if (name.empty()) TRY(run_->Api().Text({"create", "namespace", name = name_}));
    const Kubectl api = run_->Api().In(name);
    if (!context_->sealed) context_->announce("making a witness pod in " + api.Describe());
    elsewhere_ = TRY(OpenNamespace(api));
    return elsewhere_.get();
  }

  // The admitted pod has what its RuntimeClass says about nodes.
  Status StartHelpers(const Json& admitted) {
    Json spec = HelperPodSpec(admitted["spec"], test_pod_->JobContainer(), name_);
    auto helpers = std::make_unique<HelperPods>(*run_, std::move(spec), StartTimeout(), context_->stop);
    const std::string named =
        choice_.node.empty() ? TextOf(Member(manifest_->Template(), "spec", "nodeName")) : choice_.node;
    TRY(helpers->StartFirst(named.empty() && !context_->remote ? NodeOnThisMachine(run_->Api()) : named));
    helpers_ = std::move(helpers);
    if (context_->judges_network) helpers_->StartOthers(OpenOtherNamespace());
    return {};
  }

  void DescribeCluster(const Json& admitted) {
    const Kubectl& api = run_->Api();
    const Json& first = helpers_->First().State();
    traits_.version = TextOf(Member(api.Object({"version"}).value_or(Json()), "serverVersion", "gitVersion"));
    for (const Json& container : Member(first, "status", "containerStatuses")) {
      const std::string image = TextOf(Member(container, "imageID"));
      traits_.image_digest = image.substr(std::min(image.find("sha256:"), image.size()));
    }
    traits_.pod->nodes = {helpers_->Node()};
    Cluster& cluster = traits_.cluster.emplace(
        DescribeAdmitted(admitted, TextOf(test_pod_->JobContainer()["name"]), test_pod_->StandIns()));
    if (!context_->judges_network) return;
    cluster.witnesses = helpers_.get();
    if (const Result<Json> listed = api.Object({"get", "networkpolicies"})) {
      DescribePolicies(Member(*listed, "items"), admitted);
    } else {
      cluster.ingress_doubt =
          "the policies could not be listed, so one may admit another port: " + listed.error().message;
    }
    if (!context_->sealed) return;
    cluster.kubelets = {HostAndPort(TextOf(Member(first, "status", "hostIP")), 10250)};
    const Json slice = api.In("default").Object({"get", "endpointslice/kubernetes"}).value_or(Json());
    for (const Json& endpoint : Member(slice, "endpoints")) {
      for (const Json& port : Member(slice, "ports"))
        cluster.api_servers.push_back(HostAndPort(TextOf(endpoint["addresses"][0]), port.value("port", uint16_t{443})));
    }
  }

  void DescribePolicies(const Json& listed, const Json& admitted) {
    const std::vector<Json> policies(listed.begin(), listed.end());
    const Json& labels = Member(admitted, "metadata", "labels");
    Strings& selected_for = traits_.pod->selected_for.emplace();
    for (const char* type : {"Egress", "Ingress"}) {
      if (RulesFor(policies, labels, type)) selected_for.emplace_back(type);
    }
    const std::vector<Json> ways_in = RulesFor(policies, labels, "Ingress").value_or(std::vector<Json>());
    if (!ways_in.empty())
      traits_.cluster->ingress_doubt = "a policy's ingress rule admits a peer or a port that could not be tried";
    traits_.cluster->admitted_port = AdmittedPort(ways_in, test_pod_->JobContainer());
    const auto is_closed = [&](const Json& pod_labels) {
      const std::optional<std::vector<Json>> rules = RulesFor(policies, pod_labels, "Egress");
      return rules && rules->empty();
    };
    traits_.cluster->egress_closed = is_closed(labels) && !Has(traits_.cluster->host_namespaces, "hostNetwork");
    Json canary = HelperPods::CanaryLabels();
    canary[kRunLabel] = name_;
    // A policy of the namespace's may have let the canary out.
    if (is_closed(canary) || helpers_->CanaryWasStopped() == true)
      traits_.pod->enforces_policies = helpers_->CanaryWasStopped();
  }

  const PodChoice choice_;
  // Absent until Prepare for a live workload, and where only --stage-setup provides kubectl.
  std::optional<Manifest> manifest_;
  const std::string name_ = "cellcheck-" + RandomHex(12);
  BackendTraits traits_{.name = "kubernetes",
                        .residence = Residence::kMaybeRemote,
                        // Each has the requests of the user's Pod, and they share one node.
                        .cells_at_once = 4,
                        .is_pod = true,
                        .runs_image = true,
                        .has_users_image = true,
                        .start_timeout = kPodStartTimeout,
                        .overhead_mb = 128};
  std::optional<BackendContext> context_;
  std::optional<TestPod> test_pod_;
  std::unique_ptr<RunObjects> run_;
  std::unique_ptr<RunObjects> elsewhere_;
  std::unique_ptr<HelperPods> helpers_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakePodBackend(PodChoice choice) {
  std::optional<Manifest> manifest;
  if (!IsLiveWorkload(choice.source)) {
    if (choice.text.empty()) choice.text = TRY(While("--pod", ManifestText(choice.source)));
    if (Trim(choice.text).empty()) return Fail("--pod: " + choice.source + " is empty");
    if (FindKubectl()) manifest = TRY(LoadManifest(choice));
  }
  return std::unique_ptr<Backend>(std::make_unique<PodBackend>(choice, std::move(manifest)));
}

}  // namespace cellcheck
