// Comparing a container with one that was made from its description, so that nothing is lost in silence.
#include <algorithm>
#include <map>

#include "adapters/image/stores.h"
#include "adapters/like/container.h"
#include "core/formats/json_input.h"
#include "core/os/environment.h"

namespace cellcheck {
namespace {

bool BearsOnNothing(const std::string& setting) {
  static const Strings globs = Split(
      // What a cell replaces, or does without.
      "Config.ArgsEscaped Config.Attach* Config.Cmd Config.CreateCommand Config.Entrypoint Config.ExposedPorts "
      "Config.Health* Config.Hostname Config.Image Config.Labels Config.MacAddress Config.OnBuild Config.OpenStdin "
      "Config.Shell Config.StartupHealthCheck Config.StdinOnce Config.Stop* Config.sdNotify* HostConfig.AutoRemove* "
      "HostConfig.ConsoleSize HostConfig.ContainerIDFile HostConfig.LogConfig HostConfig.MemorySwappiness "
      "HostConfig.PortBindings HostConfig.RestartPolicy "
      // The engine's own bookkeeping.
      "Config.Annotations HostConfig.CgroupManager HostConfig.Links "
      // Compared in another form.
      "Config.Env Config.Volumes HostConfig.Binds HostConfig.Mounts HostConfig.NetworkMode HostConfig.VolumesFrom",
      ' ');
  return std::ranges::any_of(globs, [&](const std::string& glob) { return GlobMatches(glob, setting); });
}

// The same text for the same meaning: lists are sorted, and whatever says "not set" is "".
std::string CanonicalText(const nlohmann::ordered_json& value) {
  if (!value.is_structured()) {
    const std::string text = JsonText(value);
    if (const size_t start = text.find('{'); text.starts_with("seccomp") && start != std::string::npos)
      return ParseJson(text.substr(start)).value_or(text).dump();
    return Has({"0", "-1", "false"}, text) ? "" : text;
  }
  Strings parts;
  for (const auto& item : value.items()) {
    const std::string text = CanonicalText(item.value());
    if (!text.empty()) parts.push_back(value.is_object() ? item.key() + "=" + text : text);
  }
  std::sort(parts.begin(), parts.end());
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  return Join(parts, "\n");
}

std::map<std::string, std::string> ComparedSettings(const nlohmann::ordered_json& facts) {
  std::map<std::string, std::string> settings;
  const bool is_podmans = facts.contains("OCIRuntime");
  for (const std::string section : {"Config", "HostConfig"}) {
    const nlohmann::ordered_json entries = JsonAt(facts, "/" + section);
    for (const auto& entry : entries.items()) {
      const std::string name = section + "." + entry.key();
      if (!BearsOnNothing(name)) settings[name] = CanonicalText(entry.value());
    }
  }
  if (is_podmans) {
    settings.erase("HostConfig.Annotations");
    // It finds the devices, and sets the label, only when it starts a container.
    settings.erase("HostConfig.Devices");
    for (const std::string name : {"EffectiveCaps", "BoundingCaps", "OCIRuntime"})
      settings[name] = CanonicalText(JsonAt(facts, "/" + name));
  }
  for (const std::string& variable : JsonTexts(facts, "/Config/Env")) {
    const std::string name = VariableName(variable);
    const bool set_at_start = is_podmans && Has({"HOME", "HOSTNAME"}, name);
    if (Contains(variable, "=") && !set_at_start) settings["the variable " + name] = variable;
  }
  for (const auto& mount : JsonAt(facts, "/Mounts")) {
    const std::string type = JsonText(mount, "/Type");
    settings["the mount " + JsonText(mount, "/Destination")] =
        type + JsonText(mount, "/RW") + (type == "bind" ? JsonText(mount, "/Source") : "");
  }
  for (const auto& mount : JsonAt(facts, "/HostConfig/Mounts")) {
    Strings options;
    for (const char* pointer : {"/BindOptions/NonRecursive", "/BindOptions/ReadOnlyNonRecursive", "/TmpfsOptions"})
      options.push_back(CanonicalText(JsonAt(mount, pointer)));
    if (JsonText(mount, "/Source").empty())
      options.push_back(CanonicalText(JsonAt(mount, "/VolumeOptions/DriverConfig/Options")));
    settings["the options of the mount " + JsonText(mount, "/Target")] = Join(options, "");
  }
  return settings;
}

}  // namespace

Strings DifferingSettings(const nlohmann::ordered_json& original, const nlohmann::ordered_json& twin) {
  std::map<std::string, std::string> wanted = ComparedSettings(original);
  std::map<std::string, std::string> got = ComparedSettings(twin);
  for (const auto& setting : got) wanted.try_emplace(setting.first);
  Strings names;
  for (const auto& [name, value] : wanted) {
    if (got[name] != value) names.push_back(name);
  }
  return names;
}

}  // namespace cellcheck
