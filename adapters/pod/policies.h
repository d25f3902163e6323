// Which NetworkPolicies select a pod.
#pragma once

#include <vector>

#include "adapters/compose/json_members.h"

namespace cellcheck {

bool SelectorMatches(const Json& selector, const Json& labels);

// The rules of the policies that select these labels for "Egress" or "Ingress". Absent if none does.
std::optional<std::vector<Json>> RulesFor(const std::vector<Json>& policies, const Json& labels,
                                          const std::string& type);

// A TCP port that these ingress rules name, if possible one that is open to every peer.
std::optional<uint16_t> AdmittedPort(std::vector<Json> rules, const Json& container);

}  // namespace cellcheck
