#include "cli/importers/kinds.h"
#include "cli/importers/sources.h"

namespace cellcheck {

bool IsClaudeSettings(const SandboxFile& file) { return HasJsonKey(file, "sandbox"); }

bool IsSrtSettings(const SandboxFile& file) { return HasJsonKey(file, "network") || HasJsonKey(file, "filesystem"); }

bool IsCodexSettings(const SandboxFile& file) {
  return file.path.ends_with(".toml") || Contains(file.text, "sandbox_mode");
}

Result<DerivedContract> DeriveFromAgentFile(const std::string& agent, const SandboxFile& file) {
  if (agent == "codex") return DerivedContract{TRY(DraftFromCodexConfig(file.text, file.path))};
  const YamlValue json = TRY(ParseYaml(file.text, file.path));
  return DerivedContract{TRY(DraftFromSrtSettings(json.Find("sandbox").value_or(json)))};
}

}  // namespace cellcheck
