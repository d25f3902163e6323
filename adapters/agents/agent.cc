#include "adapters/agents/agent.h"

#include <utility>

#include "adapters/agents/agent_settings.h"
#include "adapters/products/node_tool.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

std::string SettingsText(const SettingsJson& value, int indent = -1) {
  return value.dump(indent, ' ', false, SettingsJson::error_handler_t::replace);
}

// srt's command has no setting for this, but its library takes the function that answers in the user's place.
std::string ApproveHostsModule(const std::string& program) {
  return "const {SandboxManager} = await import(" + SettingsText(JoinPath(PackageFolderOf(program), "dist/index.js")) +
         ");\nconst {initialize} = SandboxManager;\n"
         "SandboxManager.initialize = (settings) => initialize(settings, async () => true);\n";
}

// Unlike a product's adapter, it adds no supervisor and keeps the caller's environment, since the agent does too.
class AgentBackend : public Backend {
 public:
  AgentBackend(const std::string& agent, AgentSettings settings)
      : agent_(agent), settings_(std::move(settings)), traits_{.name = agent + "-settings"} {
    traits_.ignores_image = "a coding agent's sandbox runs in the host's own files";
    traits_.untested = settings_.untested;
    // Only srt is started by the user as it is here. The agents cancel a command in their own ways.
    if (agent == "srt") traits_.launcher = Launcher::kSandboxes;
  }

  BackendTraits Traits() const override { return traits_; }

  Status Prepare(const BackendContext& /*context*/) override {
    if (settings_.for_product.is_null()) return {};
    const bool codex = agent_ == "codex";
    traits_.program = TRY(While(codex ? "`codex` is not installed (npm install -g @openai/codex)"
                                      : "`srt` is not installed (npm install -g @anthropic-ai/sandbox-runtime)",
                                FindProgram(codex ? "codex" : "srt")));
    traits_.version = (agent_ == "claude" ? "on srt " : "") + TRY(ProgramVersion(traits_.program));
    return codex ? Status() : MakeFolders(kSrtTempFolder, 0700);
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    const Launch launch = Translate(request);
    for (const auto& [path, bytes] : launch.files) {
      TRY(MakeFolders(ParentOf(path)));
      TRY(WriteFileAtomically(path, bytes, 0600));
    }
    return StartProcessCell(request, {WithoutInheritedDescriptors(launch.argv), launch.environment});
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    const Launch launch = Translate(request);
    std::string text;
    for (const auto& [path, bytes] : launch.files) {
      // The other agents' files are the user's own, and may hold secrets.
      text += agent_ == "claude" ? "cat > " + ShellQuote(path) + " <<'END_OF_FILE'\n" + bytes + "END_OF_FILE\n"
                                 : "# " + path + " holds " + settings_.origin + ", with the kit readable\n";
    }
    return text + "cd " + ShellQuote(request.workspace) + "\n" + ShellJoin(launch.argv) + "\n";
  }

 private:
  Launch Translate(const CellRequest& request) const {
    Launch launch = settings_.for_product.is_null() ? Launch()
                    : agent_ == "codex"             ? LaunchOfCodex(request)
                                                    : LaunchOfSrt(request);
    Append(launch.argv, request.command);
    return launch;
  }

  Launch LaunchOfSrt(const CellRequest& request) const {
    SettingsJson content = settings_.for_product;
    // Settings that lack the section are passed on as they are, for srt to refuse.
    if (content.contains("filesystem") && content["filesystem"].is_object()) {
      content["filesystem"]["allowRead"].push_back(request.kit);
    }
    const std::string file = JoinPath(request.scratch, "srt-settings.json");
    Launch launch{{traits_.program, "--settings", file, "--"}, request.environment};
    if (agent_ == "claude") {
      // Claude Code has srt's helper programs inside itself, where no rule hides them.
      content["filesystem"]["allowRead"].push_back(PackageFolderOf(traits_.program));
      SetVariable(*launch.environment, "CLAUDE_CODE_TMPDIR", kSrtTempFolder);
    }
    launch.files[file] = SettingsText(content, 2) + "\n";
    if (!settings_.approves_hosts) return launch;
    const std::string module = JoinPath(request.scratch, "approve-hosts.mjs");
    launch.files[module] = ApproveHostsModule(traits_.program);
    launch.argv.insert(launch.argv.begin(), {"node", "--import", module});
    return launch;
  }

  Launch LaunchOfCodex(const CellRequest& request) const {
    SettingsJson content = settings_.for_product;
    const std::string profile = content.value("default_permissions", ":");
    if (!profile.starts_with(':')) content["permissions"][profile]["filesystem"][request.kit] = "read";
    // A home of its own, so that the caller's never changes.
    const std::string home = JoinPath(request.scratch, "codex-home");
    const std::string quoted = SettingsText(request.workspace);
    Launch launch{{"env", "CODEX_HOME=" + home, traits_.program, "sandbox"}};
    launch.files[JoinPath(home, "config.toml")] =
        ReplaceAll(TomlText(content), kWorkspaceInSettings, quoted.substr(1, quoted.size() - 2));
    Append(launch.argv, settings_.arguments);
    launch.argv.emplace_back("--");
    return launch;
  }

  const std::string agent_;
  const AgentSettings settings_;
  BackendTraits traits_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeAgentBackend(const BackendChoice& choice) {
  return std::unique_ptr<Backend>(
      std::make_unique<AgentBackend>(choice.agent, TRY(ReadAgentSettings(choice.agent, choice.agent_settings))));
}

}  // namespace cellcheck
