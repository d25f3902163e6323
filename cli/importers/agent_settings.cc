// Telling the coding agents' settings files apart.
#include "cli/importers/agent_contract.h"
#include "cli/importers/kinds.h"
#include "cli/importers/script.h"
#include "core/os/path.h"

namespace cellcheck {

bool IsClaudeSettings(const SandboxFile& file) {
  return HasJsonKey(file, "sandbox") || HasJsonKey(file, "permissions") ||
         (NameOf(ParentOf(file.path)) == ".claude" && file.path.ends_with(".json"));
}

bool IsSrtSettings(const SandboxFile& file) { return HasJsonKey(file, "network") || HasJsonKey(file, "filesystem"); }

bool IsCodexSettings(const SandboxFile& file) {
  if (NameOf(ParentOf(file.path)) == ".codex" && file.path.ends_with(".toml")) return true;
  // A shell's assignments look like TOML's.
  if (!file.path.ends_with(".toml") && (file.text.starts_with("#!") || HasRunLine(file.text))) return false;
  for (const std::string& line : Split(file.text, '\n')) {
    const std::string_view key = Trim(std::string_view(line).substr(0, line.find_first_of("=.]")));
    if (Has({"sandbox_mode", "default_permissions", "approval_policy", "model", "[sandbox_workspace_write",
             "[permissions", "[projects", "[mcp_servers", "[shell_environment_policy"},
            key)) {
      return true;
    }
  }
  return false;
}

Result<DerivedContract> DeriveFromAgent(const std::string& agent, const Strings& files) {
  return DerivedContract{TRY(DraftFromAgentSettings(TRY(ReadAgentSettings(agent, files)))),
                         {.agent = agent, .agent_settings = files}};
}

}  // namespace cellcheck
