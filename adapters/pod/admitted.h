#pragma once

#include "adapters/compose/json_members.h"
#include "core/model/cluster.h"

namespace cellcheck {

// What a Pod has once the API has added its defaults. `container` is the name of the job's, and `stand_ins` are
// those of the volumes that replace real ones.
Cluster DescribeAdmitted(const Json& pod, const std::string& container, const Strings& stand_ins);

}  // namespace cellcheck
