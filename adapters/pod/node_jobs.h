// One Kubernetes Job for each node, in which cellcheck's own image tests that node.
#pragma once

#include <map>

#include "adapters/pod/run_objects.h"

namespace cellcheck {

// Where each Job has the plan's files.
inline constexpr const char* kJobInputs = "/inputs";

struct NodeJobPlan {
  std::string image;
  std::string service_account;
  // Each Job is privileged, and runs on the node that it tests.
  bool is_agent = false;
  // For the image's entrypoint. `--node NAME` follows them.
  Strings arguments;
  // By name.
  std::map<std::string, std::string> files;
  Millis start_timeout{};
};

// Sorted. With no selector, those that the Pod's own nodeSelector names.
Result<Strings> NodesToTest(const Kubectl& api, const std::string& selector, const Json& pod_spec);

// Safe to use from several threads.
class NodeJobs {
 public:
  static Result<std::unique_ptr<NodeJobs>> Open(const Kubectl& api, NodeJobPlan plan, const Janitor* janitor);

  // Runs a Job to its end, and gives its log.
  Result<std::string> Run(const std::string& node, size_t number, int cancel);
  Status Close() { return objects_->Close(); }

 private:
  explicit NodeJobs(NodeJobPlan plan) : plan_(std::move(plan)) {}
  Json PodSpecFor(const std::string& name, const std::string& node) const;

  const NodeJobPlan plan_;
  std::unique_ptr<RunObjects> objects_;
};

}  // namespace cellcheck
