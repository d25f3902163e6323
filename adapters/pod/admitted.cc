#include "adapters/pod/admitted.h"

#include "adapters/pod/manifest.h"
#include "adapters/pod/quantity.h"

namespace cellcheck {
namespace {

PodMount DescribePodMount(const Json& spec, const Json& mount, const Strings& stand_ins) {
  const Json volume = VolumeNamed(spec, TextOf(Member(mount, "name")));
  PodMount found{TargetOfMount(mount)};
  if (OutlivesPod(volume))
    found.shared_source =
        volume.contains("hostPath") ? TextOf(Member(volume, "hostPath", "path")) : "volume " + TextOf(volume["name"]);
  if (Member(mount, "readOnly") == true) return found;
  found.must_not_be_filled = OutlivesPod(volume) || Has(stand_ins, TextOf(Member(mount, "name")));
  if (TextOf(Member(volume, "emptyDir", "medium")).empty())
    found.evicted_above = AmountOfQuantity(TextOf(Member(volume, "emptyDir", "sizeLimit")));
  return found;
}

}  // namespace

Cluster DescribeAdmitted(const Json& pod, const std::string& container, const Strings& stand_ins) {
  const Json& spec = Member(pod, "spec");
  Cluster cluster;
  for (const char* field : {"hostNetwork", "hostPID", "hostIPC"}) {
    if (Member(spec, field) == true) cluster.host_namespaces.emplace_back(field);
  }
  for (const Json& each : Member(spec, "containers")) {
    if (Member(each, "name") != container) continue;
    cluster.workspace = TextOf(Member(each, "workingDir"));
    cluster.mounts = MapEach(Member(each, "volumeMounts"),
                             [&](const Json& mount) { return DescribePodMount(spec, mount, stand_ins); });
    const auto limit = [&](const char* resource, int64_t scale) {
      const Json& own = Member(each, "resources", "limits", resource);
      return AmountOfQuantity(TextOf(own.is_null() ? Member(spec, "resources", "limits", resource) : own), scale);
    };
    cluster.cpu_millis = limit("cpu", 1000);
    if (const std::optional<int64_t> bytes = limit("memory", 1)) cluster.memory_mb = (*bytes - 1) / (1 << 20) + 1;
  }
  return cluster;
}

}  // namespace cellcheck
