#include "adapters/agents/agent_settings.h"

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

void AgentSettings::Warn(const std::string& text) {
  if (!Has(warnings, text)) warnings.push_back(text);
}

void AgentSettings::WarnOfUnread(const SettingValue& root) {
  if (const std::optional<std::string> warning = root.WarningOfUnread()) Warn(*warning);
}

Strings AgentSettings::WritableFoldersOnMachine() const {
  Strings folders;
  for (const std::string& path : rules.writable) {
    const std::string real = RealPath(project.OnMachine(path)).value_or("");
    const bool kernels = IsWithin(real, "/dev") || IsWithin(real, "/proc") || IsWithin(real, "/sys");
    // The stage has a /run of its own.
    if (!path.starts_with("./") && IsFolder(real) && !kernels && !IsWithin(real, "/run")) folders.push_back(real);
  }
  return folders;
}

Result<AgentSettings> ReadAgentSettings(const std::string& agent, const Strings& files) {
  AgentSettings settings{.project = TRY(AgentProject::Here())};
  for (const auto& [name, read] :
       {std::pair{"claude", &ReadClaudeSettings}, {"srt", &ReadSrtSettings}, {"codex", &ReadCodexSettings}}) {
    if (agent != name) continue;
    TRY(read(files, settings));
    return settings;
  }
  return Fail("--agent takes claude, srt or codex, not `" + agent + "`");
}

}  // namespace cellcheck
