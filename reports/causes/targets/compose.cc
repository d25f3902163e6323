#include "reports/causes/targets/compose.h"

#include <algorithm>

#include "core/os/environment.h"
#include "core/os/path.h"
#include "reports/causes/targets/flow_yaml.h"
#include "reports/causes/targets/kinds.h"

namespace cellcheck {
namespace {

using ServiceJson = nlohmann::ordered_json;

// Compose refuses a limit that is set both there and in the service's own field, if the two differ.
constexpr const char* kDeployLimits = "deploy.resources.limits";

constexpr const char* kNoHostAddress = R"({com.docker.network.bridge.inhibit_ipv4: "true"})";

enum class FieldShape { kScalar, kList, kMap };

struct ServiceField {
  const char* field;
  const char* option;
  FieldShape shape = FieldShape::kScalar;
};

// Where two fields stand for one option, or the reverse, the first is the one to write.
const std::vector<ServiceField>& ServiceFields() {
  using enum FieldShape;
  static const std::vector<ServiceField> fields{
      {"network_mode", "network"},
      {"networks", "network", kMap},
      {"ports", "publish", kList},
      {"links", "link", kList},
      {"dns", "dns", kList},
      {"dns_search", "dns-search", kList},
      {"mac_address", "mac-address"},
      {"privileged", "privileged"},
      {"user", "user"},
      {"group_add", "group-add", kList},
      {"cap_add", "cap-add", kList},
      {"cap_drop", "cap-drop", kList},
      {"security_opt", "security-opt", kList},
      {"devices", "device", kList},
      {"gpus", "gpus", kList},
      {"pid", "pid"},
      {"ipc", "ipc"},
      {"uts", "uts"},
      {"read_only", "read-only"},
      {"tmpfs", "tmpfs", kList},
      {"shm_size", "shm-size"},
      {"volumes", "volume", kList},
      {"volumes", "mount", kList},
      {"volumes_from", "volumes-from", kList},
      {"use_api_socket", "use-api-socket"},
      {"environment", "env", kMap},
      {"pids_limit", "pids-limit"},
      {"mem_limit", "memory"},
      {"memswap_limit", "memory-swap"},
      {"cpus", "cpus"},
      {"cpu_quota", "cpu-quota"},
      {"cpu_period", "cpu-period"},
      {"ulimits", "ulimit", kMap},
      {"logging", "log-driver", kMap},
      {"init", "init"},
  };
  return fields;
}

const ServiceField* FieldWith(const char* ServiceField::*key, const std::string& value) {
  const auto found = std::ranges::find_if(ServiceFields(), [&](const ServiceField& any) { return any.*key == value; });
  return found == ServiceFields().end() ? nullptr : &*found;
}

// Compose would take a dollar sign for the start of a variable.
std::string ComposeYaml(const ServiceJson& value) { return ReplaceAll(FlowYaml(value), "$", "$$"); }

std::string ScalarText(const ServiceJson& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

Setting MakeComposeField(const std::string& name, const std::string& value) {
  const ServiceField* field = FieldWith(&ServiceField::option, name);
  if (field == nullptr) return DockerKind().make(name, value);
  ServiceJson written = value;
  if (value == "true" || Has({"cpus", "pids-limit"}, name)) written = ServiceJson::parse(value, nullptr, false);
  if (name == "mount") {
    const RunMount mount = MountOf({name, value}).value_or(RunMount{});
    written = {{"type", mount.type}, {"source", mount.source}, {"target", mount.target}};
    if (mount.read_only) written["read_only"] = true;
    if (Contains(value, "bind-recursive=disabled")) written["bind"]["recursive"] = "disabled";
  }
  std::string yaml = ComposeYaml(written);
  if (name == "env") yaml = ComposeYaml(VariableName(value)) + (value.ends_with('=') ? ": \"\"" : ": null");
  if (name == "log-driver") yaml = "driver: " + yaml;
  if (name == "ulimit") yaml = ReplaceAll(value, "=", ": ");
  return {name, value, {field->field, yaml}};
}

FieldShape ShapeOf(const Setting& setting) {
  const ServiceField* field = FieldWith(&ServiceField::field, setting.words[0]);
  return field == nullptr ? FieldShape::kScalar : field->shape;
}

std::string SpellComposeField(const Setting& setting) {
  if (!IsComposeField(setting)) return DockerKind().spell(setting);
  const std::string& field = setting.words[0];
  if (field == kDeployLimits) return field + "." + setting.words[1];
  if (field == "networks" || (setting.name == "env" && !setting.value.ends_with('=')))
    return field + "." + VariableName(setting.value);
  if (ShapeOf(setting) == FieldShape::kScalar) return field + ": " + setting.words[1];
  return field +
         (ShapeOf(setting) == FieldShape::kList ? ": [" + setting.words[1] + "]" : ": {" + setting.words[1] + "}");
}

std::string ComposeSnippet(const Settings& settings) { return Join(OverrideFields({}, settings), "\n"); }

Setting MakeComposeBind(const RunMount& mount) {
  const Setting option = DockerKind().make_bind(mount);
  return MakeComposeField(option.name, option.value);
}

Setting VolumeSetting(ServiceJson volume, const std::string& folder) {
  const std::string type = volume.value("type", "volume");
  const std::string source = volume.value("source", "");
  if (type == "bind" && IsWithin(source, folder)) volume["source"] = JoinPath(".", RelativeTo(source, folder));
  for (const char* part : {"bind", "volume"}) {
    if (volume.contains(part) && (volume[part].empty() || volume[part] == ServiceJson{{"create_host_path", true}}))
      volume.erase(part);
  }
  const RunMount mount{type, volume.value("source", ""), volume.value("target", ""), volume.value("read_only", false)};
  const bool usual = !mount.source.empty() && volume.size() == (volume.contains("read_only") ? 4U : 3U);
  if (usual && Has({"bind", "volume"}, type)) return MakeComposeBind(mount);
  std::string value =
      ReplaceAll(MakeBindOption(mount.source, mount.target, mount.read_only).value, "type=bind", "type=" + type);
  if (volume.contains("bind") && volume["bind"].contains("recursive")) value += ",bind-recursive";
  return {"mount", value, {"volumes", ComposeYaml(volume)}};
}

// As the option would have it.
std::string ValueOfEntry(const ServiceField& field, const ServiceJson& entry) {
  if (field.field != std::string_view("devices") || !entry.is_object()) return ScalarText(entry);
  return entry.value("source", "") + ":" + entry.value("target", "");
}

Settings InField(const Settings& settings, const std::string& field, const Settings& except = {}) {
  Settings found;
  for (const Setting& setting : settings) {
    if (setting.words[0] == field && std::ranges::count(except, setting.words, &Setting::words) == 0)
      found.push_back(setting);
  }
  return found;
}

// An override's entry takes the place of one with the same key.
std::string MergeKey(const Setting& setting) {
  if (setting.words[0] == "volumes") return MountOf(setting).value_or(RunMount{}).target;
  return setting.name == "env" ? VariableName(setting.value) : setting.words[1];
}

// Compose adds an override's entries to the lists and maps that it has, unless a tag says otherwise.
Strings OverrideOf(const ServiceField& field, const Settings& before, const Settings& after) {
  const std::string name = field.field;
  const Settings kept = InField(after, name);
  const Settings added = InField(after, name, before);
  Settings removed = InField(before, name, after);
  std::erase_if(removed, [&](const Setting& old) { return Has(MapEach(added, MergeKey), MergeKey(old)); });
  if (added.empty() && removed.empty()) return {};
  if (field.shape == FieldShape::kScalar) return {name + ": " + (kept.empty() ? "!reset null" : kept.back().words[1])};
  const bool is_list = field.shape == FieldShape::kList;
  const bool by_name = name == "environment";
  if (kept.empty() && !by_name) return {name + (is_list ? ": !reset []" : ": !reset {}")};
  const bool whole = !removed.empty() && !by_name;
  Strings lines{name + (whole ? ": !override" : ":")};
  for (const Setting& entry : whole ? kept : added) lines.push_back((is_list ? "  - " : "  ") + entry.words[1]);
  for (const Setting& entry : by_name ? removed : Settings{})
    lines.push_back("  " + ComposeYaml(VariableName(entry.value)) + ": !reset null");
  return lines;
}

// Makes the edits of Docker's row for the same cause.
void EditAsDocker(Editor& editor) {
  const FixRows& rows = DockerKind().fixes;
  std::ranges::find_if(rows, [&](const FixRow& row) { return row.causes.Match(editor.cause.id); })->edit(editor);
}

// An internal network leaves the host's own address on its bridge within reach.
void TakeHostOffNetworks(Editor& editor) {
  EditAsDocker(editor);
  for (const Setting& network : Settings(editor.definition.settings)) {
    if (network.name == "internal-network")
      editor.Add({"no-host-address", network.value, {"networks." + network.value + ".driver_opts", kNoHostAddress}});
  }
  if (!editor.remedy.advice.empty())
    editor.Advise(std::string("give its internal network `driver_opts: ") + kNoHostAddress + "`");
}

FixRows ComposeFixes() {
  return {
      {"network.host_ports", TakeHostOffNetworks},
      {"network.host network.open",
       [](Editor& e) {
         const bool had_mode = e.Holds("network");
         EditAsDocker(e);
         if (e.definition.guessed && !had_mode && e.Holds("network", "none"))
           e.Advise("the service can then have no `networks` or `ports`");
       }},
      {"cleanup.container state.writable_places",
       [](Editor& e) {
         e.Set("rm");
         if (e.remedy.Edits()) e.Advise("it goes after `run` in the command");
       }},
      {"needs.streams",
       [](Editor& e) {
         e.Add({"no-tty", "true", {"-T"}});
       }},
  };
}

}  // namespace

Settings SettingsOfService(const ServiceJson& service, const std::string& folder) {
  Settings settings;
  for (const ServiceField& field : ServiceFields()) {
    if (!service.contains(field.field) || FieldWith(&ServiceField::field, field.field) != &field) continue;
    const ServiceJson& value = service[field.field];
    // `config` gives that network to a service that names none.
    if (field.field == std::string_view("networks") && value == ServiceJson{{"default", nullptr}}) continue;
    if (field.shape == FieldShape::kScalar) {
      settings.push_back({field.option, ScalarText(value), {field.field, ComposeYaml(value)}});
      continue;
    }
    for (const auto& entry : value.items()) {
      if (field.option == std::string_view("volume")) {
        settings.push_back(VolumeSetting(entry.value(), folder));
      } else if (field.shape == FieldShape::kList) {
        settings.push_back(
            {field.option, ValueOfEntry(field, entry.value()), {field.field, ComposeYaml(entry.value())}});
      } else {
        const ServiceJson shown = field.option == std::string_view("env") ? ServiceJson() : entry.value();
        settings.push_back(
            {field.option, entry.key() + "=...", {field.field, ComposeYaml(entry.key()) + ": " + ComposeYaml(shown)}});
      }
    }
  }
  for (const auto& [key, option] : {std::pair{"cpus", "cpus"}, {"memory", "memory"}, {"pids", "pids-limit"}}) {
    const ServiceJson::json_pointer limit(std::string("/deploy/resources/limits/") + key);
    if (service.contains(limit)) settings.push_back({option, ScalarText(service[limit]), {kDeployLimits, key}});
  }
  return settings;
}

Setting InternalNetwork(const std::string& name) {
  return {"internal-network", name, {"networks." + name + ".internal", "true"}};
}

bool IsComposeField(const Setting& setting) { return !setting.words[0].starts_with('-'); }

Strings OverrideFields(const Settings& before, const Settings& after) {
  Strings lines;
  for (const ServiceField& field : ServiceFields()) {
    if (FieldWith(&ServiceField::field, field.field) == &field) Append(lines, OverrideOf(field, before, after));
  }
  const Strings limits = MapEach(InField(before, kDeployLimits, after),
                                 [](const Setting& limit) { return limit.words[1] + ": !reset null"; });
  if (!limits.empty()) lines.push_back("deploy: {resources: {limits: {" + Join(limits, ", ") + "}}}");
  return lines;
}

std::string OverrideFile(const std::string& service, const Settings& before, const Settings& after) {
  const Strings fields = OverrideFields(before, after);
  std::string networks;
  for (const Setting& setting : after) {
    if (setting.name == "no-host-address")
      networks += "  " + ComposeYaml(setting.value) + ":\n    driver_opts: " + kNoHostAddress + "\n";
  }
  return (fields.empty() ? "" : "services:\n  " + ComposeYaml(service) + ":\n    " + Join(fields, "\n    ") + "\n") +
         (networks.empty() ? "" : "networks:\n" + networks);
}

const TargetKind& ComposeKind() {
  static const TargetKind kind{InFrontOf(ComposeFixes(), DockerKind().fixes),
                               MakeComposeField,
                               SpellComposeField,
                               ComposeSnippet,
                               MountOf,
                               MakeComposeBind};
  return kind;
}

}  // namespace cellcheck
