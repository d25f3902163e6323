// Claude Code's settings files, and which of them may say what.
#pragma once

#include <string>
#include <vector>

#include "adapters/agents/project.h"
#include "adapters/agents/setting_value.h"

namespace cellcheck {

struct ClaudeLayer {
  // From the weakest. kGiven is a file from elsewhere, as with Claude Code's own --settings.
  enum class Scope { kUser, kRepository, kGiven, kManaged };

  Scope scope;
  SettingValue root;
  // Where its relative paths start. Empty is the project.
  std::string base;
};

// $CLAUDE_CONFIG_DIR, or ~/.claude.
std::string ClaudeConfigFolder(const AgentProject& project);

// From the weakest. With no `files`: the user's, the project's, the local and the managed ones.
Result<std::vector<ClaudeLayer>> ReadClaudeLayers(const Strings& files, const AgentProject& project);

}  // namespace cellcheck
