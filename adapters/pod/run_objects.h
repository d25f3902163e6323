// All that one run makes in one namespace. It is gone when the run ends, however that happens.
//
//   a Job with no pods, whose deadline the run keeps putting off
//     owns the loader's ConfigMap, the policies and the rest
//       and that ConfigMap is the controller of each pod, so that no other controller adopts one
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "adapters/pod/kubectl.h"
#include "core/os/janitor.h"

namespace cellcheck {

inline constexpr const char* kRunLabel = "cellcheck-run";
// "cell", or what a pod of cellcheck's own is for.
inline constexpr const char* kRoleLabel = "cellcheck-role";
// On each pod of ours that no policy must restrict.
inline constexpr const char* kFreeLabel = "cellcheck-free";

// Safe to use from several threads.
class RunObjects {
 public:
  // `any_pod` is a Pod's spec that the namespace admits. With no janitor, the cluster ends with the run anyway.
  static Result<std::unique_ptr<RunObjects>> Open(Kubectl kubectl, const std::string& name, const Json& any_pod,
                                                  const Janitor* janitor);

  const Kubectl& Api() const { return kubectl_; }
  const std::string& Name() const { return name_; }

  // Gives it the run's label and its owner.
  Result<Json> Create(Json object, bool dry_run = false);
  // A policy for those pods of this run that `spec` selects.
  Result<Json> CreatePolicy(const std::string& suffix, Json spec);
  // Lets all traffic to and from the pods with kFreeLabel.
  Status CreateFreePolicy();
  // Before the first pod.
  Status CreateLoader();
  // Pods first, so that none outlives its policy.
  Status Close();

 private:
  RunObjects(Kubectl kubectl, std::string name) : kubectl_(std::move(kubectl)), name_(std::move(name)) {}

  const Kubectl kubectl_;
  const std::string name_;
  Json owner_;
  Json controller_;
  std::mutex mutex_;
  Strings made_;
  std::condition_variable_any stopping_;
  std::jthread renewing_;
};

}  // namespace cellcheck
