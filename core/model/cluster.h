// What a Pod has around it, as the checks see it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/os/clock.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// Where a witness pod is, seen from the cells.
enum class Peer { kSameNode, kOtherNode, kOtherNamespace, kBehindService };
// The code of an error that says that this run can have no such peer.
inline constexpr int kNoSuchPeer = -2;

// A mount of the job's container, going by the Pod as it was admitted.
struct PodMount {
  std::string target;
  // Empty for a volume that goes with the Pod. Else a path of the node's, or words for a shared volume.
  std::string shared_source;
  // The sizeLimit of a writable emptyDir on disk, in bytes.
  std::optional<int64_t> evicted_above;
  // The job may write there, but the volume outlives the Pod, or only stands in for one that does.
  bool must_not_be_filled = false;
};

// Safe to use from several threads.
class WitnessPods {
 public:
  virtual ~WitnessPods() = default;
  // Only addresses at which a control pod, which no policy restricts, has reached it at every port.
  virtual Result<Strings> AddressesOf(Peer peer) const = 0;
  // As in "tcp:80". It fails if an arrival may have been missed.
  virtual Result<Strings> ArrivalsAt(Peer peer, const std::string& token) = 0;
  // What the control pod got for an HTTP request to a running cell. Empty if nothing.
  virtual Result<std::string> FetchFromCell(const std::string& run_id, uint16_t port, Millis patience) = 0;
};

struct Cluster {
  // The job's workingDir.
  std::string workspace;
  std::vector<PodMount> mounts;
  // "ADDRESS:PORT", and only in a sealed stage.
  Strings api_servers;
  Strings kubelets;
  // Those of hostNetwork, hostPID and hostIPC that it was admitted with.
  Strings host_namespaces;
  // The limits of the job's container, or else the Pod's.
  std::optional<int64_t> memory_mb;
  std::optional<int64_t> cpu_millis;
  // Policies select the Pod for egress, and none has a rule.
  bool egress_closed = false;
  // Why a port that refuses the control pod says nothing of the others. Empty if no policy admits anything.
  std::string ingress_doubt;
  // One TCP port that an ingress rule names.
  std::optional<uint16_t> admitted_port;
  // Null unless the run judges the network.
  WitnessPods* witnesses = nullptr;
};

}  // namespace cellcheck
