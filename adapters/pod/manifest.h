// The user's workload, and the objects beside it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adapters/choice.h"
#include "adapters/pod/kubectl.h"

namespace cellcheck {

struct Manifest {
  std::vector<Json> objects;
  // Indexes: of the workload among the objects, and of the job's container in its template.
  size_t workload = 0;
  size_t container = 0;

  // With `metadata` and `spec`. For a Pod, that is the object itself.
  Json& Template();
  Json Template() const { return Manifest(*this).Template(); }
  // What has `activeDeadlineSeconds`: a Job's spec, or else the Pod's.
  Json& DeadlineHolder();
  // In seconds: the earlier of the Job's and the Pod's.
  std::optional<int64_t> ActiveDeadline() const;
  // As in "job/tool-call".
  std::string WorkloadName() const;
  // For PodChoice::text.
  std::string Text() const { return Join(MapEach(objects, JsonForTool), "\n"); }
};

// The name of the run's own copy of each "KIND/NAME" of a manifest.
using CopyNames = std::map<std::string, std::string>;

std::string KindOf(const Json& object);
std::string NameIn(const Json& object);
// Calico has another kind of the same name.
bool IsNetworkPolicy(const Json& object);

// Whether --pod names a live workload and not a file.
bool IsLiveWorkload(const std::string& source);
// The file's text, or that of stdin, which is read once.
Result<std::string> ManifestText(const std::string& source);
// A live workload comes from the cluster, by itself.
Result<Manifest> LoadManifest(const PodChoice& choice);
// The namespace that the flags or else the workload name. It may be empty.
std::string NamespaceFor(const PodChoice& choice, const Manifest& manifest);

std::string AccountOf(const Json& pod_spec);
std::string TargetOfMount(const Json& mount);
// Null if the Pod has none of that name.
Json VolumeNamed(const Json& pod_spec, const std::string& name);
bool OutlivesPod(const Json& volume);

}  // namespace cellcheck
