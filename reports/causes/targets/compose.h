// The fields of a Compose service, as settings with the names of Docker's options.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "reports/causes/remedy.h"

namespace cellcheck {

// `service` is as `docker compose config --format json` prints it. Paths below `folder` become relative to it.
Settings SettingsOfService(const nlohmann::ordered_json& service, const std::string& folder);

// Says that a network of the service is internal.
Setting InternalNetwork(const std::string& name);

// The others are options of the `run` line.
bool IsComposeField(const Setting& setting);

// The fields of an override file that make `after` of `before`, a line or more for each. It never holds the value of a
// variable.
Strings OverrideFields(const Settings& before, const Settings& after);
// The whole file, or nothing if no field differs.
std::string OverrideFile(const std::string& service, const Settings& before, const Settings& after);

}  // namespace cellcheck
