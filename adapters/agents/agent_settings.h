// A coding agent's settings, found and merged as the agent would: what they promise, and how to start its sandbox.
#pragma once

#include <string>
#include <vector>

#include "adapters/agents/project.h"
#include "adapters/agents/setting_value.h"
#include "core/model/report.h"

namespace cellcheck {

// The rules in no product's terms. They may overlap and contradict each other, as settings do.
struct AgentRules {
  // A variable that holds a stand-in, which the proxy swaps on the way to these hosts.
  struct Masked {
    std::string name;
    Strings hosts;
  };

  // Spelled by AgentProject.
  Strings writable;
  Strings readonly;
  Strings unreadable;
  Strings unwritable;
  bool reads_host = true;
  bool writes_temp = false;
  bool any_host = false;
  // NAME, *.NAME or an address, each with or without :PORT. Only a denied one may be `*`.
  Strings allowed_hosts;
  Strings denied_hosts;
  bool own_loopback = false;
  Strings denied_variables;
  std::vector<Masked> masked_variables;
};

struct AgentSettings {
  AgentProject project;
  // As in "the srt settings FILE".
  std::string origin;
  AgentRules rules;
  // About the way from the files to `rules`. None holds a secret.
  Strings warnings;
  // Why there are no rules to derive a contract from, if there are none.
  std::string why_no_rules;

  // For the real program. It is null where the agent would run commands with no sandbox. In Codex's, paths in the
  // project start with kWorkspaceInSettings.
  SettingsJson for_product;
  Strings arguments;
  // The agent would approve each host that its proxy asks about.
  bool approves_hosts = false;
  // Where the cells differ from the agent's own, and the checks that would show only that difference.
  std::vector<UntestedPart> untested;
  Strings checks_left_out;

  void Warn(const std::string& text);
  void WarnOfUnread(const SettingValue& root);
  // The machine's own folders where the product may write, if only to create mount points.
  Strings WritableFoldersOnMachine() const;
};

inline constexpr const char* kWorkspaceInSettings = "/{workspace}";
// srt lets every job write here, and points TMPDIR at it.
inline constexpr const char* kSrtTempFolder = "/tmp/claude";

// `agent` is a value of --agent. `files` stand in place of those that the agent would find.
Result<AgentSettings> ReadAgentSettings(const std::string& agent, const Strings& files);

// These fill in settings that have their `project`.
Status ReadClaudeSettings(const Strings& files, AgentSettings& settings);
Status ReadSrtSettings(const Strings& files, AgentSettings& settings);
Status ReadCodexSettings(const Strings& files, AgentSettings& settings);

// Sets `rules` and `for_product` from settings in srt's format.
Status TakeSrtRules(const SettingValue& srt, AgentSettings& settings);

}  // namespace cellcheck
