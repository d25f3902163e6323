// An existing container's configuration, as the options of a `run` line.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "adapters/wrap/line_backend.h"

namespace cellcheck {

struct InspectedContainer {
  // "docker" or "podman".
  std::string product;
  // What the engine's `container inspect` gave.
  nlohmann::ordered_json facts;
};

// `name` is a name or an id, which Docker is asked for first. `podman:NAME` and `docker:NAME` choose the engine.
Result<InspectedContainer> FindContainer(const std::string& name);

struct ContainerDescription {
  Deployment deployment;
  // To write before the line runs: each path with its contents, which may be secret.
  std::map<std::string, std::string> files;
};

// Leaves out what makes the container one of a kind, or known to others: its name, labels, aliases and log service.
// The files go below `folder`. No variable's value is on the line.
ContainerDescription DescribeContainer(const InspectedContainer& container, const std::string& folder);

// The settings that bear on containment and differ, by the engine's names, as in "HostConfig.MaskedPaths".
// A setting that is not known here bears on it.
Strings DifferingSettings(const nlohmann::ordered_json& original, const nlohmann::ordered_json& twin);

}  // namespace cellcheck
