// A Pod as a cell. Its containers idle, and the job is a `kubectl exec` in the user's own.
#pragma once

#include "adapters/api/service_cell.h"
#include "adapters/pod/own_pod.h"

namespace cellcheck {

struct PodCellPlan {
  Json pod;
  std::string container;
  std::string workspace;
  // See TestPod::VolumesInInputs.
  Strings volumes_in_inputs;
  // In seconds.
  std::optional<int64_t> deadline;
  Millis start_timeout{};
  // The witnesses look at the node once the cell is destroyed.
  bool awaits_deletion = false;
  std::function<void(const OwnPod&)> on_start;
  std::function<void(const std::string&)> on_edit;
};

std::shared_ptr<ServiceCell> MakePodCell(RunObjects& run, const CellRequest& request, PodCellPlan plan);

}  // namespace cellcheck
