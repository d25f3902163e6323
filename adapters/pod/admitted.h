#pragma once

#include "adapters/compose/json_members.h"
#include "core/model/cluster.h"

namespace cellcheck {

// What a Pod has once the API has added its defaults. `container` is the name of the job's.
Cluster DescribeAdmitted(const Json& pod, const std::string& container);

}  // namespace cellcheck
