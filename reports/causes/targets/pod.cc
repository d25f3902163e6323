#include "reports/causes/targets/pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "adapters/pod/quantity.h"
#include "core/os/path.h"
#include "reports/causes/targets/flow_yaml.h"
#include "reports/causes/targets/kinds.h"
#include "reports/causes/targets/mount_fixes.h"

namespace cellcheck {
namespace {

using PodJson = nlohmann::ordered_json;

constexpr std::string_view kOfContainer = "container.";
constexpr const char* kDenyAllPolicy = "NetworkPolicy";
constexpr const char* kGracePeriod = "terminationGracePeriodSeconds";

std::string InSecurityContext(const char* field) { return std::string("container.securityContext.") + field; }

PodJson ValueOfField(const Setting& setting) { return PodJson::parse(setting.words[1], nullptr, false); }

Setting MakePodField(const std::string& field, const std::string& json) {
  // The rules for causes know these by the names of Docker's options.
  static const std::map<std::string, std::pair<const char*, const char*>> options{
      {"hostNetwork", {"network", "host"}},
      {"hostIPC", {"ipc", "host"}},
      {InSecurityContext("privileged"), {"privileged", "true"}}};
  const auto option = json == "true" ? options.find(field) : options.end();
  if (option == options.end()) return {field, json, {field, json}};
  return {option->second.first, option->second.second, {field, json}};
}

std::string SpellPodField(const Setting& setting) {
  const std::string& field = setting.words[0];
  if (field == kDenyAllPolicy) return "kind: NetworkPolicy";
  if (field.ends_with(']')) return field;
  const std::string path =
      field.starts_with(kOfContainer) ? "containers[]." + field.substr(kOfContainer.size()) : field;
  return path + ": " + FlowYaml(ValueOfField(setting));
}

std::string NameInBrackets(const std::string& field) {
  const size_t start = field.find('[') + 1;
  return field.substr(start, field.size() - start - 1);
}

std::string PodSnippet(const Settings& settings) {
  PodJson pod = PodJson::object();
  PodJson container = PodJson::object();
  for (const Setting& setting : settings) {
    const std::string& field = setting.words[0];
    PodJson value = ValueOfField(setting);
    if (field == kDenyAllPolicy)
      return "spec: {podSelector: {matchLabels: YOUR_LABELS}, policyTypes: [Ingress, Egress]}";
    if (field.starts_with("volumes[")) {
      container["volumeMounts"].push_back({{"name", NameInBrackets(field)}, {"mountPath", value["mountPath"]}});
      pod["volumes"].push_back({{"name", NameInBrackets(field)}, {"emptyDir", value["emptyDir"]}});
      continue;
    }
    const bool inner = field.starts_with(kOfContainer);
    (inner ? container
           : pod)[PodJson::json_pointer("/" + ReplaceAll(field.substr(inner ? kOfContainer.size() : 0), ".", "/"))] =
        value;
  }
  Strings lines;
  for (const auto& item : pod.items()) lines.push_back(item.key() + ": " + FlowYaml(item.value()));
  for (const auto& item : container.items())
    lines.push_back(item.key() + ": " + FlowYaml(item.value()) + "  # in the job's container");
  return Join(lines, "\n");
}

std::optional<RunMount> MountOfPodField(const Setting& setting) {
  PodJson volume = ValueOfField(setting);
  if (!setting.name.starts_with("volumes[") || !volume.is_object() || !volume["mountPath"].is_string())
    return std::nullopt;
  return RunMount{volume.contains("emptyDir") ? "tmpfs" : "volume", "", volume["mountPath"],
                  volume.contains("readOnly")};
}

void CannotMendPolicy(Editor& editor) {
  editor.Cannot("it takes a change to a policy's rules, or to what enforces them");
}

void SelectWithPolicy(Editor& editor) {
  if (editor.contract.network.mode != NetworkMode::kDeny || editor.contract.network.allow_inbound)
    return editor.Cannot("only you can write the rules for what the contract allows");
  editor.Add(kDenyAllPolicy, "{}");
  editor.Advise("it must select the Pod, with both policy types and no rule");
}

void SetPodUser(Editor& editor) {
  const Strings ids = Split(UserForJob(editor), ':');
  if (ids.size() != 2) return;
  editor.Set(InSecurityContext("runAsUser"), ids[0]);
  editor.Set(InSecurityContext("runAsGroup"), ids[1]);
}

void UseSeccompProfile(Editor& editor) {
  if (editor.cause.id == "syscalls.no_filter")
    return editor.Set(InSecurityContext("seccompProfile"), R"({"type":"RuntimeDefault"})");
  editor.Cannot("a stricter profile is a file on each node",
                "write one with `cellcheck init --seccomp cellcheck.json`, put it in the kubelet's seccomp folder on "
                "each node, and set `seccompProfile: {type: Localhost, localhostProfile: cellcheck.json}`");
}

// A runtime's socket is named even where the run took no inventory.
void RemoveHostPaths(Editor& editor) {
  for (const std::string& target : ItemNames(editor.cause.checks, "mount")) {
    if (const std::optional<Setting> volume = editor.MountAt(target)) editor.Replace(*volume, {});
  }
  RemoveUngrantedMounts(editor);
}

// In memory, since only there does the kernel hold the limit.
void SetEmptyDir(Editor& editor, const std::string& folder, const PodJson& size_limit) {
  const std::optional<Setting> old = editor.MountAt(folder);
  PodJson volume{{"mountPath", folder}, {"emptyDir", {{"medium", "Memory"}}}};
  if (!size_limit.is_null()) volume["emptyDir"]["sizeLimit"] = size_limit;
  const Setting wanted = MakePodField(old ? old->name : "volumes[scratch-" + NameOf(folder) + "]", volume.dump());
  old ? editor.Replace(*old, {wanted}) : editor.Add(wanted);
}

void ProvideTemp(Editor& editor) {
  if (!editor.MountAt("/tmp")) SetEmptyDir(editor, "/tmp", nullptr);
}

Settings WritableEmptyDirs(const Editor& editor) {
  Settings found = editor.definition.settings;
  std::erase_if(
      found, [&](const Setting& any) { return editor.MountIn(any).type != "tmpfs" || editor.MountIn(any).read_only; });
  return found;
}

void BoundEmptyDirs(Editor& editor) {
  Strings folders = MapEach(WritableEmptyDirs(editor), [&](const Setting& any) { return editor.MountIn(any).target; });
  if (!Has(folders, "/dev/shm")) folders.emplace_back("/dev/shm");
  const int64_t share = editor.contract.resources.disk_mb.value_or(1) * 1024 / std::ssize(folders);
  for (const std::string& folder : folders) SetEmptyDir(editor, folder, fmt::format("{}Ki", share));
  editor.Advise("each writable path needs an emptyDir with `medium: Memory` and its share of the limit");
}

void HoldSizeLimits(Editor& editor) {
  for (const Setting& setting : WritableEmptyDirs(editor)) {
    const PodJson size_limit = ValueOfField(setting)["emptyDir"]["sizeLimit"];
    if (!size_limit.is_null()) SetEmptyDir(editor, editor.MountIn(setting).target, size_limit);
  }
}

void RemovePodVariables(Editor& editor) {
  for (const std::string& name : ItemNames(editor.cause.checks, "variable")) {
    editor.Remove("env[" + name + "]");
    const bool is_link = name.ends_with("_SERVICE_HOST") && !name.starts_with("KUBERNETES_");
    if (is_link) editor.Set("enableServiceLinks", "false");
  }
  if (editor.remedy.Edits()) return editor.Advise("if the job needs it, name it in the contract instead");
  editor.Cannot("the variable comes from `envFrom`, the image or the kubelet",
                "take it out of `envFrom` or the image, or name it in the contract");
}

// The API refuses a request above its limit.
void SetResourceLimit(Editor& editor, const std::string& resource, const std::string& quantity) {
  editor.RemoveIf([&](const Setting& setting) {
    return setting.name == "container.resources.requests." + resource &&
           AmountOfQuantity(ReplaceAll(setting.value, "\"", ""), 1000) > AmountOfQuantity(quantity, 1000);
  });
  editor.Set("container.resources.limits." + resource, PodJson(quantity).dump());
}

FixRows PodFixes() {
  return {
      {"privileges.all", [](Editor& e) { e.Remove("privileged"); }},
      {"network.host", [](Editor& e) { e.Remove("network", "host"); }},
      {"network.unselected", SelectWithPolicy},
      {"network.unenforced", [](Editor& e) { e.Cannot("enforcing policies is up to the cluster's network plugin"); }},
      {"network.* net.*", CannotMendPolicy},
      {"processes.shared", [](Editor& e) { e.Remove("hostPID"); }},
      {"processes.ipc", [](Editor& e) { e.Remove("ipc", "host"); }},
      {"processes.uts", [](Editor& e) { e.Remove("network", "host"); }},
      {"credentials.token", [](Editor& e) { e.Set("automountServiceAccountToken", "false"); }},
      {"identity.user identity.host_root", SetPodUser},
      {"identity.groups",
       [](Editor& e) {
         e.Remove("securityContext.supplementalGroups");
         e.Remove("securityContext.fsGroup");
       }},
      {"privileges.capabilities",
       [](Editor& e) {
         e.Remove(InSecurityContext("capabilities.add"));
         e.Set(InSecurityContext("capabilities.drop"), R"(["ALL"])");
       }},
      {"privileges.escalation", [](Editor& e) { e.Set(InSecurityContext("allowPrivilegeEscalation"), "false"); }},
      {"privileges.kernel_files", [](Editor& e) { e.Remove(InSecurityContext("procMount")); }},
      {"syscalls.* privileges.user_namespaces syscall.session_key state.keys", UseSeccompProfile},
      {"files.root",
       [](Editor& e) {
         e.Set(InSecurityContext("readOnlyRootFilesystem"), "true");
         ProvideTemp(e);
       }},
      {"needs.temp", ProvideTemp},
      {"files.host_mount files.host_writable files.host_sockets processes.host_proc cleanup.shared_files",
       RemoveHostPaths},
      {"environment.secret environment.unlisted", RemovePodVariables},
      {"kernel.shared",
       [](Editor& e) {
         e.Cannot("a runtime with a kernel of its own has to be installed first",
                  "set `runtimeClassName` to a RuntimeClass for gVisor or Kata");
       }},
      {"limits.memory allow.under_limit.memory",
       [](Editor& e) {
         SetResourceLimit(e, "memory", fmt::format("{}Mi", e.contract.resources.memory_mb.value_or(0)));
       }},
      {"limits.cpu allow.under_limit.cpu",
       [](Editor& e) { SetResourceLimit(e, "cpu", fmt::format("{}m", e.contract.resources.cpu_millis.value_or(0))); }},
      {"limits.processes",
       [](Editor& e) {
         e.Cannot("a Pod has no field for it",
                  fmt::format("set `podPidsLimit: {}` in the kubelet's configuration on each node",
                              e.contract.resources.process_limit.value_or(0)));
       }},
      {"limits.grace", [](Editor& e) { e.Set(kGracePeriod, "1"); }},
      {"limits.deadline",
       [](Editor& e) {
         e.Set("activeDeadlineSeconds", std::to_string(e.contract.resources.wall_time_seconds.value_or(0)));
         e.Set(kGracePeriod, "1");
       }},
      {"limit.disk.empty_dir", HoldSizeLimits},
      {"limits.disk limits.scratch limit.disk.total", BoundEmptyDirs},
      {"limits.output",
       [](Editor& e) { e.Cannot("a Pod has no field for it", "cut the output in whatever reads the Pod's log"); }},
      {"image.*", [](Editor& e) { e.Cannot("it is a part of the image, or of a volume that the job may need"); }},
      {"allow.job", [](Editor& e) { e.Cannot("the job itself fails in this Pod"); }},
  };
}

}  // namespace

const TargetKind& PodKind() {
  static const TargetKind kind{PodFixes(), MakePodField, SpellPodField, PodSnippet, MountOfPodField, nullptr};
  return kind;
}

Settings SettingsOfPod(const Strings& fields) {
  return MapEach(fields, [](const std::string& field) {
    const size_t equals = std::min(field.find('='), field.size());
    return MakePodField(field.substr(0, equals), field.substr(std::min(equals + 1, field.size())));
  });
}

}  // namespace cellcheck
