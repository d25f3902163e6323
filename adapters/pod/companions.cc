#include "adapters/pod/companions.h"

namespace cellcheck {
namespace {

// A chart may hold objects for other namespaces.
std::vector<Json> ObjectsBeside(const Manifest& manifest) {
  std::vector<Json> objects = manifest.objects;
  objects.erase(objects.begin() + static_cast<ptrdiff_t>(manifest.workload));
  const std::string own = NamespaceFor({}, manifest);
  std::erase_if(objects, [&](const Json& object) {
    const std::string space = TextOf(Member(object, "metadata", "namespace"));
    return !space.empty() && !own.empty() && space != own;
  });
  return objects;
}

std::string KindAndName(const Json& object) { return KindOf(object) + "/" + NameIn(object); }

}  // namespace

std::map<std::string, std::string> NamesOfCopies(const Manifest& manifest, const std::string& run_name) {
  const std::string pod = manifest.Template().dump();
  std::map<std::string, std::string> names;
  for (const Json& object : ObjectsBeside(manifest)) {
    if (Has({"ConfigMap", "Secret"}, KindOf(object)) && Contains(pod, Json(NameIn(object)).dump()))
      names.try_emplace(KindAndName(object), run_name + "-" + std::to_string(names.size()));
  }
  return names;
}

std::vector<Json> PoliciesIn(const Manifest& manifest) {
  std::vector<Json> policies = ObjectsBeside(manifest);
  std::erase_if(policies, [](const Json& object) { return KindOf(object) != "NetworkPolicy"; });
  const Json& workload = manifest.objects[manifest.workload];
  Json own = Member(workload, "spec", "networkPolicy");
  const bool applied = Member(workload, "spec", "networkPolicyManagement") != "Unmanaged";
  if (KindOf(workload) != "SandboxTemplate" || !own.is_object() || !applied) return policies;
  own.update({{"podSelector", Json::object()}, {"policyTypes", Json::array({"Ingress", "Egress"})}});
  policies.push_back({{"metadata", {{"name", NameIn(workload)}}}, {"spec", own}});
  return policies;
}

Result<Strings> CreateCompanions(const Manifest& manifest, RunObjects& run) {
  Strings copied;
  for (const Json& policy : PoliciesIn(manifest)) {
    Json spec = Member(policy, "spec");
    spec["podSelector"]["matchLabels"][kRoleLabel] = "cell";
    TRY(While("the policy " + NameIn(policy), run.CreatePolicy("policy-" + std::to_string(copied.size()), spec)));
    copied.push_back("NetworkPolicy/" + NameIn(policy));
  }
  const std::map<std::string, std::string> names = NamesOfCopies(manifest, run.Name());
  const std::string account = TextOf(Member(manifest.Template(), "spec", "serviceAccountName"));
  Strings left_out;
  Strings remarks;
  for (Json object : ObjectsBeside(manifest)) {
    const std::string title = KindAndName(object);
    const bool is_account = title == "ServiceAccount/" + account;
    if (KindOf(object) == "NetworkPolicy") continue;
    if (!names.contains(title) && !is_account) {
      left_out.push_back(title);
      continue;
    }
    object["metadata"] = {{"name", is_account ? account : names.at(title)},
                          {"annotations", Member(object, "metadata", "annotations")}};
    const Result<Json> made = run.Create(object);
    if (made) {
      copied.push_back(title);
    } else if (is_account && Contains(made.error().message, "already exists")) {
      remarks.push_back("the cluster's own " + title + " is used, and not the manifest's");
    } else {
      return Fail(title + ": " + made.error().message);
    }
  }
  if (!copied.empty()) remarks.push_back("it uses the run's own copies of " + Join(copied, ", "));
  if (!left_out.empty()) remarks.push_back("the run does not make " + Join(left_out, ", "));
  if (KindOf(manifest.objects[manifest.workload]).starts_with("Sandbox"))
    remarks.emplace_back("it lacks the defaults that agent-sandbox's controller would add");
  return remarks;
}

}  // namespace cellcheck
