#include <vector>

#include "adapters/devcontainer/configuration.h"
#include "adapters/pod/manifest.h"
#include "cli/importers/deployments.h"
#include "cli/importers/kinds.h"
#include "cli/importers/script.h"
#include "cli/importers/sources.h"
#include "core/formats/decode.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

struct FileKind {
  const char* name;
  bool (*matches)(const SandboxFile& file);
  Result<DerivedContract> (*derive)(const SandboxFile& file);
  bool has_services = false;
};

// The first that matches is used.
std::vector<FileKind> FileKinds() {
  return {
      {"a Kubernetes manifest", IsKubernetesManifest, [](const SandboxFile& file) { return DeriveFromPod(file.pod); }},
      {"a devcontainer.json", IsDevcontainerFile,
       [](const SandboxFile& file) { return DeriveFromDevcontainer(file.path); }},
      {"a Compose file, with --service", IsComposeFile, DeriveFromComposeFile, true},
      {"an OCI runtime's config.json, or an image's configuration",
       [](const SandboxFile& file) { return HasJsonKey(file, "ociVersion") || HasJsonKey(file, "rootfs"); },
       [](const SandboxFile& file) -> Result<DerivedContract> {
         return DerivedContract{TRY(DraftFromOciConfig(TRY(ParseYaml(file.text, file.path))))};
       }},
      {"Claude Code's settings.json", IsClaudeSettings,
       [](const SandboxFile& file) { return DeriveFromAgent("claude", {file.path}); }},
      {"srt's settings", IsSrtSettings, [](const SandboxFile& file) { return DeriveFromAgent("srt", {file.path}); }},
      {"Codex's config.toml", IsCodexSettings,
       [](const SandboxFile& file) { return DeriveFromAgent("codex", {file.path}); }},
      {"a script with a `docker run` or `podman run` line",
       [](const SandboxFile& file) { return HasRunLine(file.text); },
       [](const SandboxFile& file) { return While(file.path, DeriveFromScript(file.text, file.path)); }},
  };
}

Failure FailForUnknownKind(const std::string& path) {
  std::string message = path + " is of no kind that `init --from` reads. The kinds are:\n";
  for (const FileKind& kind : FileKinds()) message += std::string("  - ") + kind.name + "\n";
  return Fail(message +
              "For any other sandbox, --observe starts one cell and writes down what it has:\n"
              "  cellcheck init --observe -- YOUR_LAUNCHER {cmd}");
}

}  // namespace

bool HasJsonKey(const SandboxFile& file, const std::string& key) {
  const std::string_view text = Trim(file.text);
  if (!text.starts_with('{') && !text.starts_with("//") && !text.starts_with("/*")) return false;
  const std::string quoted = "\"" + key + "\"";
  for (size_t at = text.find(quoted); at != std::string_view::npos; at = text.find(quoted, at + 1)) {
    if (Trim(text.substr(at + quoted.size())).starts_with(':')) return true;
  }
  return false;
}

Result<DerivedContract> DeriveFromRunLine(const Strings& words) {
  if (IsComposeLine(words)) return DeriveFromComposeLine(words);
  return DerivedContract{TRY(DraftFromRunLine(words)), {.launcher = words, .wrap = true}};
}

Result<DerivedContract> DeriveFromFile(const std::string& path, const std::string& service, PodChoice pod) {
  pod.source = path;
  if (path == "-" || IsLiveWorkload(path)) return DeriveFromPod(pod);
  if (IsFolder(path)) {
    const std::optional<std::string> compose = DefaultComposeFile(path);
    const bool is_compose = compose && (!service.empty() || !DevcontainerSource::Find(path));
    return is_compose ? DeriveFromFile(*compose, service) : DeriveFromDevcontainer(path);
  }
  const SandboxFile file{path, TRY(DecodeText(TRY(ReadFile(path, kLargestYamlFile)), path)), service, pod};
  for (const FileKind& kind : FileKinds()) {
    if (!kind.matches(file)) continue;
    if (!service.empty() && !kind.has_services)
      return Fail("--service needs a Compose file, and " + path + " is " + kind.name);
    return kind.derive(file);
  }
  return FailForUnknownKind(path);
}

}  // namespace cellcheck
