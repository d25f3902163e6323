// Reading one check of a suite file. docs/extend.md and docs/scenarios.md have the format and its limits.
#pragma once

#include <string>
#include <vector>

#include "core/formats/yaml_input.h"
#include "suites/custom/custom_check.h"

namespace cellcheck {

Result<CustomCheck> ReadCustomCheck(const YamlValue& value);

// The keys that say what a decoy is, in the order of CustomDecoy::Kind: in a map of its own, and in a short spelling.
inline Strings DecoyKinds() { return {"file", "variable", "folder", "socket", "http", "tcp"}; }
inline Strings DecoyShorthands() { return {"read", "variable", "write", "connect", "http", "tcp"}; }
// The keys that may stand beside those.
inline Strings DecoyOptions() { return {"content", "mode", "address", "header", "method"}; }

// `map` has one of `kinds`. The decoy must not be in the way of the check's `others`.
Result<CustomDecoy> ReadCustomDecoy(const YamlMap& map, const Strings& kinds, const std::vector<CustomDecoy>& others);
Result<CustomCell> ReadCustomCell(const YamlValue& value);

// Each adds to `files` what the value names, relative to the suite file. The first returns the probe's name there.
Result<std::string> AddProbeFile(const YamlValue& value, const std::string& path, std::vector<CustomFile>& files);
Status AddHelperFiles(const YamlValue& value, std::vector<CustomFile>& files);

// `advice` is for a map that has two.
Result<YamlValue> ExactlyOneOf(const YamlMap& map, const Strings& keys, const std::string& advice);

}  // namespace cellcheck
