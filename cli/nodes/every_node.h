// `run --every-node`: one run on each node of a cluster.
#pragma once

#include <optional>

#include "cli/fleet.h"

namespace cellcheck {

class EveryNodeOptions {
 public:
  std::vector<Flag> Flags();
  bool Given() const { return selector_.has_value(); }
  Status Check(const RunRequest& request) const;

  // One report for each node.
  Result<std::vector<Report>> Perform(const RunRequest& request, const FleetSettings& fleet) const;

 private:
  std::optional<std::string> selector_;
  bool is_agent_ = false;
  std::string image_;
  std::string account_;
  std::string in_namespace_;
};

}  // namespace cellcheck
