// A pod of cellcheck's that has the loader in it, from its creation to its deletion.
#pragma once

#include <memory>

#include "adapters/pod/loader_link.h"
#include "adapters/pod/run_objects.h"

namespace cellcheck {

// The code of an error that says that no node can take the pod.
inline constexpr int kUnschedulable = -3;
// The same, for want of CPU alone.
inline constexpr int kShortOfCpu = -4;

inline constexpr int kNobodyInPod = 65534;
inline constexpr std::chrono::seconds kLongestRunInCluster{6 * 3600};
inline constexpr Millis kPodStartTimeout = 120s;

// The shared folder of a helper pod.
inline constexpr const char* kHelperFolder = "/cellcheck";

// The container that moves the files, on this image and as the user of this security context.
Json LoaderContainer(const Json& job_container, const std::string& shared_folder);
Json LoaderVolume(const std::string& run_name);
// Makes the scheduler choose this node, or with `elsewhere` any other.
void PinToNode(Json& pod_spec, const std::string& node, bool elsewhere = false);
// Why a pod will not come to run, if its status shows that.
Status CheckCanStart(const Json& pod);

// The pod as the cluster would store it. Nothing is made.
Result<Json> Admit(RunObjects& run, Json pod, const std::string& name);

// A small unprivileged pod on the job's image, which may run where the job's pod does.
Json HelperPodSpec(const Json& job_spec, const Json& job_container, const std::string& run_name);

class OwnPod {
 public:
  // `shared_folder` is that of LoaderContainer.
  OwnPod(RunObjects& run, std::string name, std::string shared_folder)
      : run_(run), name_(std::move(name)), shared_folder_(std::move(shared_folder)) {}

  // Returns once each of its containers runs.
  Status Start(Json pod, Millis patience, int cancel, bool waits_for_cpu = true);
  // At once, whatever their grace period. Delete does this first.
  void EndContainers() const;
  Status Delete(bool wait);

  const std::string& Name() const { return name_; }
  // These three are for a pod that has started.
  LoaderLink& Loader() const { return *loader_; }
  const Json& State() const { return state_; }
  Clock::time_point ScheduledAt() const { return scheduled_at_; }
  Strings Addresses() const;

 private:
  RunObjects& run_;
  const std::string name_;
  const std::string shared_folder_;
  bool may_exist_ = false;
  Json state_;
  Clock::time_point scheduled_at_;
  std::unique_ptr<LoaderLink> loader_;
};

}  // namespace cellcheck
