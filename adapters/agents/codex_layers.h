// Codex's config.toml files, merged into one.
#pragma once

#include <string>

#include "adapters/agents/agent_settings.h"

namespace cellcheck {

struct CodexConfig {
  // Paths in the project start with kWorkspaceInSettings. It has default_permissions only if that is in force.
  SettingsJson merged;
  // From the weakest.
  Strings files;
  // Whether the user has told Codex to trust the project, or not to. It then lets commands write there by default.
  bool knows_project = false;
};

// With no `files`: the user's, and a trusted project's. The machine's own count in either case, as Codex reads them.
Result<CodexConfig> ReadCodexLayers(const Strings& files, AgentSettings& settings);

}  // namespace cellcheck
