#include "adapters/engine/engine_copy.h"

#include "core/contract/image_reference.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr const char* kUseOwnEngineHint = "Run with --attach, which uses your engine as it is.";

std::string SavedImageFile(const BackendContext& context, const std::string& id) {
  return JoinPath(context.scratch, ReplaceAll(id, ":", "-") + ".tar");
}

Result<nlohmann::ordered_json> EngineInformation(const Strings& client) {
  return ParseJson(TRY(AskEngine(client, {"info", "--format", "{{json .}}"}, 60s)));
}

// Null for one that needs no entry, such as runc or a containerd shim's name.
Result<nlohmann::ordered_json> RuntimeEntry(const nlohmann::ordered_json& information, const std::string& name,
                                            std::vector<UntestedPart>& untested) {
  if (name.empty() || name == "runc" || name.starts_with("io.containerd.")) return nlohmann::ordered_json();
  const nlohmann::ordered_json runtimes = JsonAt(information, "/Runtimes");
  if (!runtimes.contains(name)) {
    const std::string program = TRY(While("your Docker does not know the runtime " + name, FindProgram(name)));
    untested.push_back({clause::kKernel,
                        "Your Docker does not know the runtime " + name + ", so cells ran with " + program + ".",
                        "Add it to `runtimes` in /etc/docker/daemon.json, with the arguments that you deploy."});
    // The container's network namespace is then the boundary. An older runsc takes any namespace of a recent kernel for
    // the machine's own, and refuses to start its network stack.
    return nlohmann::ordered_json{{"path", program},
                                  {"runtimeArgs", name == "runsc" ? Strings{"--network=host"} : Strings()}};
  }
  nlohmann::ordered_json entry = runtimes.at(name);
  entry.erase("status");
  if (!JsonText(entry, "/path").empty() || !JsonText(entry, "/runtimeType").empty()) return entry;
  // The daemon does not tell the settings of a runtime that is a shim.
  const auto settings = TRY(ParseJson(TRY(ReadFile("/etc/docker/daemon.json"))));
  const nlohmann::ordered_json written = JsonAt(settings, "/runtimes");
  if (!written.contains(name)) return Fail("the runtime " + name + " is not in /etc/docker/daemon.json; use --attach");
  return written.at(name);
}

Result<std::string> DaemonSettingsLike(const nlohmann::ordered_json& information, Strings runtimes,
                                       std::vector<UntestedPart>& untested) {
  nlohmann::ordered_json settings = nlohmann::ordered_json::object();
  if (const std::string name = JsonText(information, "/DefaultRuntime"); !name.empty() && name != "runc") {
    settings["default-runtime"] = name;
    runtimes.push_back(name);
  }
  for (const std::string& name : runtimes) {
    const nlohmann::ordered_json entry = TRY(RuntimeEntry(information, name, untested));
    if (!entry.is_null()) settings["runtimes"][name] = entry;
  }
  for (const std::string& text : JsonTexts(information, "/SecurityOptions")) {
    if (text == "name=selinux") settings["selinux-enabled"] = true;
    if (text == "name=no-new-privileges") settings["no-new-privileges"] = true;
    const std::string profile = ReplaceAll(text, "name=seccomp,profile=", "");
    if (profile != text && profile != "default" && profile != "builtin") settings["seccomp-profile"] = profile;
    if (text == "name=rootless" || text == "name=userns") {
      untested.push_back({clause::kUid,
                          "Your Docker puts containers in a user namespace, and the private one in the stage does not.",
                          kUseOwnEngineHint});
    }
  }
  return settings.dump();
}

}  // namespace

bool ChoosesTheEngine(const RunOption& option) {
  static const Strings names = Split(
      "cgroup-manager cni-config-dir connection context db-backend events-backend host identity imagestore namespace "
      "network-config-dir noout out remote root runroot ssh tmpdir transient-store url volumepath",
      ' ');
  return Has(names, option.name) || option.name.starts_with("tls");
}

Result<EngineCopy> EngineCopy::Gather(const Strings& client, const Strings& images, const Strings& runtimes,
                                      const BackendContext& context) {
  const std::optional<EngineClient> parts = ParseEngineClient(client);
  if (!parts) return Fail("`" + Printable(ShellJoin(client)) + "` is neither docker nor podman");
  EngineCopy copy;
  for (const std::string& name : images) {
    const EngineImage image = TRY(InspectEngineImage(client, name));
    const std::string file = SavedImageFile(context, image.id);
    if (!Exists(file)) TRY(SaveEngineImage(client, image, file));
    copy.images_.emplace(name, image);
  }
  copy.settings_.program = parts->program;
  copy.settings_.prefix = parts->prefix;
  for (const RunOption& option : parts->options) {
    if (!ChoosesTheEngine(option)) Append(copy.settings_.options, option.words);
  }
  if (parts->product == "docker") {
    // An image file needs no daemon of the user's.
    const auto information =
        images.empty() ? EngineInformation(client).value_or(nullptr) : TRY(EngineInformation(client));
    copy.settings_.daemon_json = TRY(DaemonSettingsLike(information, runtimes, copy.untested_));
  } else if (!images.empty() || !parts->prefix.empty()) {
    const nlohmann::ordered_json information = TRY(EngineInformation(client));
    if (JsonAt(information, "/host/security/rootless") == true)
      return Fail("your Podman is rootless, and a private one in the stage would be root's");
    if (JsonAt(information, "/host/serviceIsRemote") == true) {
      copy.untested_.push_back({clause::kPrivileges,
                                "Your Podman is a service, whose settings the private one in the stage does not have.",
                                kUseOwnEngineHint});
    }
  }
  return copy;
}

Result<ContainerEngine> EngineCopy::Start(const BackendContext& context) {
  ContainerEngine engine = TRY(ContainerEngine::StartPrivate(settings_, context));
  std::map<std::string, std::string> loaded;
  for (auto& [name, image] : images_) {
    const std::string file = SavedImageFile(context, image.id);
    if (!loaded.contains(file)) loaded[file] = TRY(LoadEngineImage(engine.Client(), file));
    const bool is_tag = ImageReference::Parse(name).digest.empty() && !image.id.starts_with("sha256:" + name);
    image.id = loaded[file];
    if (is_tag) TRY(AskEngine(engine.Client(), {"tag", image.id, name}, 60s));
  }
  for (const auto& [file, id] : loaded) IgnoreFailure(RemoveTree(file));
  return engine;
}

}  // namespace cellcheck
