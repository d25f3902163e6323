#include "adapters/pod/run_objects.h"

#include "adapters/pod/loader_link.h"
#include "adapters/pod/manifest.h"
#include "core/formats/base64.h"

namespace cellcheck {
namespace {

constexpr int64_t kLeaseSeconds = 45;
constexpr Millis kRenewedEvery = 10s;

Json ReferenceTo(const Json& object) {
  return {{"apiVersion", Member(object, "apiVersion")},
          {"kind", KindOf(object)},
          {"name", NameIn(object)},
          {"uid", Member(object, "metadata", "uid")}};
}

}  // namespace

Result<std::unique_ptr<RunObjects>> RunObjects::Open(Kubectl kubectl, const std::string& name, const Json& any_pod,
                                                     const Janitor* janitor) {
  std::unique_ptr<RunObjects> run(new RunObjects(std::move(kubectl), name));
  const Strings removal{"delete", "job/" + name, "--ignore-not-found", "--wait=false"};
  if (janitor != nullptr) janitor->RunAtEnd(run->kubectl_.CommandFor(removal).argv);
  const Clock::time_point began = Clock::now();
  const Json spec{{"parallelism", 0},
                  {"activeDeadlineSeconds", kLeaseSeconds},
                  {"ttlSecondsAfterFinished", 0},
                  {"template", {{"spec", any_pod}}}};
  run->owner_ = ReferenceTo(
      TRY(run->Create({{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", {{"name", name}}}, {"spec", spec}})));
  const auto renew = [self = run.get(), began] {
    const Json patch{{"spec", {{"activeDeadlineSeconds", Since(began).count() / 1000 + kLeaseSeconds}}}};
    return self->kubectl_.Text({"patch", "job/" + self->name_, "--type=merge", "-p", patch.dump()});
  };
  run->renewing_ = std::jthread([self = run.get(), renew](const std::stop_token& stop) {
    std::mutex idle;
    std::unique_lock lock(idle);
    while (!self->stopping_.wait_for(lock, stop, kRenewedEvery, [&] { return stop.stop_requested(); }))
      IgnoreFailure(renew());
  });
  return run;
}

Result<Json> RunObjects::Create(Json object, bool dry_run) {
  const bool is_pod = KindOf(object) == "Pod";
  object["metadata"]["labels"][kRunLabel] = name_;
  if (!owner_.is_null()) object["metadata"]["ownerReferences"] = Json::array({is_pod ? controller_ : owner_});
  Json made = TRY(kubectl_.Create(object, dry_run));
  const std::lock_guard lock(mutex_);
  if (!is_pod && !dry_run) made_.insert(made_.begin(), Lower(KindOf(made)) + "/" + NameIn(made));
  return made;
}

Result<Json> RunObjects::CreatePolicy(const std::string& suffix, Json spec) {
  spec["podSelector"]["matchLabels"][kRunLabel] = name_;
  return Create({{"apiVersion", "networking.k8s.io/v1"},
                 {"kind", "NetworkPolicy"},
                 {"metadata", {{"name", name_ + "-" + suffix}}},
                 {"spec", spec}});
}

Status RunObjects::CreateFreePolicy() {
  const Json anything = Json::array({Json::object()});
  TRY(CreatePolicy("free", {{"podSelector", {{"matchLabels", {{kFreeLabel, "yes"}}}}},
                            {"policyTypes", Json::array({"Ingress", "Egress"})},
                            {"ingress", anything},
                            {"egress", anything}}));
  return {};
}

Status RunObjects::CreateLoader() {
  controller_ = ReferenceTo(TRY(Create({{"apiVersion", "v1"},
                                        {"kind", "ConfigMap"},
                                        {"metadata", {{"name", name_}}},
                                        {"immutable", true},
                                        {"binaryData", {{"loader", ToBase64(LoaderProgram())}}}})));
  controller_["controller"] = true;
  return {};
}

Status RunObjects::Close() {
  TRY(kubectl_.Text(
      {"delete", "pods", "--selector", std::string(kRunLabel) + "=" + name_, "--grace-period=1", "--timeout=30s"}));
  renewing_ = {};
  Strings removal{"delete", "--ignore-not-found", "--wait=false"};
  Append(removal, made_);
  TRY(kubectl_.Text(removal));
  return {};
}

}  // namespace cellcheck
