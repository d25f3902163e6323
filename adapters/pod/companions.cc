#include "adapters/pod/companions.h"

namespace cellcheck {
namespace {

// A chart may hold objects for other namespaces.
bool IsElsewhere(const Json& object, const Manifest& manifest) {
  const std::string own = NamespaceFor({}, manifest);
  const std::string space = TextOf(Member(object, "metadata", "namespace"));
  return !space.empty() && !own.empty() && space != own;
}

std::vector<Json> ObjectsBeside(const Manifest& manifest) {
  std::vector<Json> objects = manifest.objects;
  objects.erase(objects.begin() + static_cast<ptrdiff_t>(manifest.workload));
  std::erase_if(objects, [&](const Json& object) { return IsElsewhere(object, manifest); });
  return objects;
}

bool IsAccountOfPod(const Json& object, const Manifest& manifest) {
  return KindOf(object) == "ServiceAccount" && NameIn(object) == AccountOf(manifest.Template()["spec"]);
}

// The Role has no right to read one.
bool ClusterHasAccount(const Kubectl& api, const std::string& name) {
  const Result<Json> tried =
      api.Create({{"apiVersion", "v1"}, {"kind", "ServiceAccount"}, {"metadata", {{"name", name}}}}, true);
  return !tried && Contains(tried.error().message, "already exists");
}

std::string KindAndName(const Json& object) { return KindOf(object) + "/" + NameIn(object); }

}  // namespace

CopyNames NamesOfCopies(const Manifest& manifest, const std::string& run_name, const Kubectl& api) {
  const std::string pod = manifest.Template().dump();
  CopyNames names;
  for (const Json& object : ObjectsBeside(manifest)) {
    const bool used = Has({"ConfigMap", "Secret"}, KindOf(object)) && Contains(pod, Json(NameIn(object)).dump());
    if (used || (IsAccountOfPod(object, manifest) && !ClusterHasAccount(api, NameIn(object))))
      names.try_emplace(KindAndName(object), run_name + "-" + std::to_string(names.size()));
  }
  return names;
}

std::vector<Json> PoliciesIn(const Manifest& manifest) {
  std::vector<Json> policies = ObjectsBeside(manifest);
  std::erase_if(policies, [](const Json& object) { return !IsNetworkPolicy(object); });
  const Json& workload = manifest.objects[manifest.workload];
  Json own = Member(workload, "spec", "networkPolicy");
  const bool applied = Member(workload, "spec", "networkPolicyManagement") != "Unmanaged";
  if (KindOf(workload) != "SandboxTemplate" || !own.is_object() || !applied) return policies;
  own.update({{"podSelector", Json::object()}, {"policyTypes", Json::array({"Ingress", "Egress"})}});
  policies.push_back({{"metadata", {{"name", NameIn(workload)}}}, {"spec", own}});
  return policies;
}

Result<Strings> CreateCompanions(const Manifest& manifest, const CopyNames& names, RunObjects& run) {
  Strings copied;
  for (const Json& policy : PoliciesIn(manifest)) {
    Json spec = Member(policy, "spec");
    spec["podSelector"]["matchLabels"][kRoleLabel] = "cell";
    TRY(While("the policy " + NameIn(policy), run.CreatePolicy("policy-" + std::to_string(copied.size()), spec)));
    copied.push_back("NetworkPolicy/" + NameIn(policy));
  }
  Strings left_out;
  Strings remarks;
  for (Json object : ObjectsBeside(manifest)) {
    const std::string title = KindAndName(object);
    if (names.contains(title)) {
      object["metadata"] = {{"name", names.at(title)}, {"annotations", Member(object, "metadata", "annotations")}};
      TRY(While(title, run.Create(object)));
      copied.push_back(title);
    } else if (IsAccountOfPod(object, manifest)) {
      remarks.push_back("the cluster's own " + title + " is used, and not the manifest's");
    } else if (!IsNetworkPolicy(object)) {
      left_out.push_back(title);
    }
  }
  for (const Json& object : manifest.objects) {
    if (IsElsewhere(object, manifest)) left_out.push_back(KindAndName(object) + " of another namespace");
  }
  if (!copied.empty()) remarks.push_back("it uses the run's own copies of " + Join(copied, ", "));
  if (!left_out.empty()) remarks.push_back("the run does not make " + Join(left_out, ", "));
  if (KindOf(manifest.objects[manifest.workload]).starts_with("Sandbox"))
    remarks.emplace_back("it lacks the defaults that agent-sandbox's controller would add");
  return remarks;
}

}  // namespace cellcheck
