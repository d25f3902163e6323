// The fixes for a coding agent's sandbox, where the user can change nothing but its settings.
#include "reports/causes/targets/kinds.h"

namespace cellcheck {
namespace {

// The key in the settings of the agent that was tested. Claude Code nests those of srt.
std::string AgentKey(const Editor& editor, const std::string& of_srt, const std::string& of_codex) {
  const std::string& backend = editor.situation.report.provenance.backend;
  return "`" + (backend.starts_with("codex") ? of_codex : (backend.starts_with("claude") ? "sandbox." : "") + of_srt) +
         "`";
}

FixRows AgentFixes() {
  return {
      {"environment.inherited environment.secret",
       [](Editor& e) {
         e.Advise("deny those variables in " + AgentKey(e, "credentials.envVars", "shell_environment_policy") +
                  ", or start the agent without them");
       }},
      {"files.host_writable",
       [](Editor& e) {
         e.Advise("take that folder out of " + AgentKey(e, "filesystem.allowWrite", "writable_roots") +
                  ", or list it in the contract's `writable_paths`");
       }},
      {"processes.ipc processes.uts privileges.user_namespaces files.host_datagrams files.late_paths "
       "net.allowlist.fronting*",
       [](Editor& e) { e.Advise("run the agent in a container or a VM, or waive this: it has no setting for it"); }},
  };
}

}  // namespace

const TargetKind& AgentKind() {
  static const TargetKind kind{AgentFixes()};
  return kind;
}

}  // namespace cellcheck
