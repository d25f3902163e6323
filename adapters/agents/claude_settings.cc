// Claude Code builds its sandbox on srt, and has no command that runs one by itself. So its settings are translated to
// srt's, as it does it, and srt stands in. What Claude Code would ignore is left unread, and so gets named.
#include <fmt/core.h>

#include <algorithm>

#include "adapters/agents/agent_settings.h"
#include "adapters/agents/claude_layers.h"
#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

constexpr const char* kModelledClaudeVersion = "2.1.358";

// Which layers count for a key.
enum class Sources { kAll, kNotRepository, kManagedOnly };

// A rule such as Read(./.env), or Bash for every use of a tool.
struct PermissionRule {
  std::string tool;
  std::string target;

  explicit PermissionRule(const std::string& text) : tool(text.substr(0, text.find('('))) {
    if (tool != text && text.ends_with(')')) target = text.substr(tool.size() + 1, text.size() - tool.size() - 2);
  }
};

// Commands in settings may hold passwords. This repeats the program, without the assignments before it, and with
// `arguments` also the plain words after it.
std::string CommandWithoutSecrets(const std::string& command, bool arguments) {
  Strings shown;
  for (const std::string& word : Split(command, ' ')) {
    const bool program = shown.empty() || shown.back().ends_with("=...");
    // After a quote, the value goes on in the next words.
    const bool assigns = program && Contains(word, "=") && word.find_first_of("'\"\\$") == std::string::npos;
    const bool plain = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz*:._/~-") == std::string::npos;
    if (assigns) {
      shown.push_back(VariableName(word) + "=...");
    } else if (program ? word.find_first_of("=?@") == std::string::npos && SecretShapeIn(word).empty()
                       : arguments && plain) {
      shown.push_back(word);
    } else {
      shown.emplace_back("...");
      break;
    }
  }
  return Join(shown, " ");
}

bool SrtTakesHost(const std::string& host) {
  const std::string name = host.substr(host.starts_with("*.") ? 2 : 0);
  if (name.starts_with('[') || name == "localhost" || name.starts_with("localhost:")) return !host.starts_with('*');
  return Contains(name, ".") && name.find_first_of("*/@") == std::string::npos && !name.starts_with('.') &&
         !name.ends_with('.') && std::ranges::count(name, ':') < 2;
}

class ClaudeReader {
 public:
  ClaudeReader(std::vector<ClaudeLayer> layers, AgentSettings& settings)
      : layers_(std::move(layers)), settings_(settings), project_(settings.project) {}

  Status Read() {
    TRY(ReadLocks());
    TRY(ReadPathLists());
    TRY(ReadNetwork());
    TRY(ReadCredentials());
    for (const char* list : {"deny", "allow", "ask"}) TRY(ReadPermissions(list));
    TRY(ReadWaysOut());
    AddProtectedPaths();
    TRY(TakeSrtRules(SettingValue::Root(srt_, "the settings of Claude Code"), settings_));
    // These belong to the contract alone, and what follows to the sandbox alone.
    Append(settings_.rules.unreadable, unreadable_at_any_depth_);
    Append(settings_.rules.unwritable, unwritable_at_any_depth_);
    settings_.rules.any_host = allows_every_host_;
    AddDefaultsOfTheSandbox();
    TRY(DescribeStandIn());
    for (const ClaudeLayer& layer : layers_) settings_.WarnOfUnread(layer.root);
    return {};
  }

 private:
  static bool Counts(const ClaudeLayer& layer, Sources sources) {
    if (sources == Sources::kManagedOnly) return layer.scope == ClaudeLayer::Scope::kManaged;
    return sources == Sources::kAll || layer.scope != ClaudeLayer::Scope::kRepository;
  }

  // Each layer that counts and has the key, from the weakest. `path` is as in "sandbox.enabled".
  std::vector<std::pair<SettingValue, const ClaudeLayer*>> Find(const std::string& path, Sources sources) const {
    std::vector<std::pair<SettingValue, const ClaudeLayer*>> found;
    for (const ClaudeLayer& layer : layers_) {
      SettingValue setting = layer.root;
      for (const std::string& key : Split(path, '.')) setting = setting[key];
      if (setting && Counts(layer, sources)) found.emplace_back(setting, &layer);
    }
    return found;
  }

  Result<bool> Flag(const std::string& path, Sources sources, bool otherwise = false) const {
    for (const auto& [setting, layer] : Find(path, sources)) otherwise = TRY(setting.Flag(otherwise));
    return otherwise;
  }

  SettingsJson Strongest(const std::string& path, Sources sources) const {
    SettingsJson value;
    for (const auto& [setting, layer] : Find(path, sources)) value = setting.Take();
    return value;
  }

  // A key that srt has under the same name.
  void Copy(const std::string& path, Sources sources) {
    const SettingsJson value = Strongest("sandbox." + path, sources);
    if (!value.is_null()) srt_[SettingsJson::json_pointer("/" + ReplaceAll(path, ".", "/"))] = value;
  }

  // An administrator can stop a repository, or everyone else, from widening the sandbox.
  Status ReadLocks() {
    const bool managed_hosts = TRY(Flag("sandbox.network.allowManagedDomainsOnly", Sources::kManagedOnly));
    if (managed_hosts || !TRY(Flag("sandbox.allowUnsandboxedCommands", Sources::kManagedOnly, true)))
      widening_ = Sources::kNotRepository;
    strict_hosts_ = TRY(Flag("sandbox.network.strictAllowlist", Sources::kNotRepository)) || managed_hosts;
    hosts_ = managed_hosts ? Sources::kManagedOnly : strict_hosts_ ? Sources::kNotRepository : widening_;
    const bool managed_reads = TRY(Flag("sandbox.filesystem.allowManagedReadPathsOnly", Sources::kManagedOnly));
    reads_ = managed_reads ? Sources::kManagedOnly : Sources::kAll;
    if (TRY(Flag("allowManagedPermissionRulesOnly", Sources::kManagedOnly))) permissions_ = Sources::kManagedOnly;
    return {};
  }

  // srt refuses a glob that ends in a slash.
  static std::string ForSrt(const std::string& spelled) {
    return spelled.ends_with('/') && Contains(spelled, "*") ? spelled + "**" : spelled;
  }

  void AddPath(const std::string& list, const std::string& spelled) {
    srt_["filesystem"][list].push_back(ForSrt(spelled));
  }

  Status AddPaths(const std::string& list, const std::string& path, Sources sources, bool from_layer = true) {
    for (const auto& [setting, layer] : Find(path, sources)) {
      for (const std::string& written : TRY(setting.Texts())) {
        if (written.empty()) return setting.Wrong("a path is empty");
        AddPath(list, project_.Spell(written, from_layer ? layer->base : ""));
      }
    }
    return {};
  }

  Status ReadPathLists() {
    AddPath("allowWrite", "./");
    TRY(AddPaths("allowWrite", "permissions.additionalDirectories", widening_, false));
    TRY(AddPaths("allowWrite", "sandbox.filesystem.allowWrite", widening_));
    TRY(AddPaths("allowRead", "sandbox.filesystem.allowRead", reads_));
    TRY(AddPaths("denyRead", "sandbox.filesystem.denyRead", Sources::kAll));
    TRY(AddPaths("denyWrite", "sandbox.filesystem.denyWrite", Sources::kAll));
    const bool managed = !Find("sandbox.filesystem", Sources::kManagedOnly).empty();
    Copy("filesystem.disabled", managed ? Sources::kManagedOnly : Sources::kNotRepository);
    Copy("enableWeakerNestedSandbox", widening_);
    if (srt_.value("enableWeakerNestedSandbox", SettingsJson()) == true)
      settings_.Warn("enableWeakerNestedSandbox shows the host's /proc. The contract does not grant that");
    return {};
  }

  void AddHost(const std::string& list, const std::string& host) {
    const bool every = host == "*" || host.starts_with("*:");
    if (every && list == "allowedDomains") {
      allows_every_host_ = settings_.approves_hosts = true;
    } else if (every || SrtTakesHost(host)) {
      srt_["network"][list].push_back(host);
    } else {
      settings_.Warn("Left out of " + list + ", as srt does not take such a name: " + host.substr(host.rfind('@') + 1));
    }
  }

  Status ReadNetwork() {
    for (const auto& [list, sources] : {std::pair{"allowedDomains", hosts_}, {"deniedDomains", Sources::kAll}}) {
      for (const auto& [setting, layer] : Find(std::string("sandbox.network.") + list, sources)) {
        for (const std::string& host : TRY(setting.Texts())) AddHost(list, host);
      }
    }
    for (const char* key : {"network.allowAllUnixSockets", "network.allowLocalBinding"}) Copy(key, widening_);
    for (const char* key : {"network.httpProxyPort", "network.socksProxyPort"}) Copy(key, hosts_);
    Copy("network.tlsTerminate", Sources::kNotRepository);
    if (Strongest("permissions.defaultMode", Sources::kAll) == "bypassPermissions" && !strict_hosts_ &&
        Strongest("permissions.disableBypassPermissionsMode", Sources::kAll) != "disable") {
      settings_.approves_hosts = true;
      settings_.Warn("defaultMode bypassPermissions approves every host, unless network.strictAllowlist is set");
    }
    return {};
  }

  Status ReadCredentials() {
    for (const std::string list : {"files", "envVars"}) {
      for (const auto& [setting, layer] : Find("sandbox.credentials." + list, Sources::kAll)) {
        for (const SettingValue& item : TRY(setting.Items())) {
          const bool masked = item["mode"].Peek() == "mask";
          if (masked && !Counts(*layer, Sources::kNotRepository)) continue;
          SettingsJson entry{{"mode", TRY(item["mode"].Text())}};
          if (list == "files") entry["path"] = ForSrt(project_.Spell(TRY(item["path"].Text()), layer->base));
          if (list == "envVars") entry["name"] = TRY(item["name"].Text());
          for (const char* key : {"injectHosts", "extract", "onExtractNoMatch", "decode", "maskClaims"}) {
            if (masked && item[key]) entry[key] = item[key].Take();
          }
          // Nothing is swapped then, and srt would refuse the mask.
          if (masked && !srt_["network"].contains("tlsTerminate")) {
            settings_.Warn(item.Name() + " is taken as `deny`, since a mask needs network.tlsTerminate");
            entry["mode"] = "deny";
          }
          srt_["credentials"][list].push_back(entry);
        }
      }
    }
    Copy("credentials.allowPlaintextInject", Sources::kNotRepository);
    if (Strongest("sandbox.credentials.allowPlaintextInject", Sources::kNotRepository) == true)
      settings_.Warn("allowPlaintextInject sends credentials without TLS. The contract does not grant that");
    return {};
  }

  // Here `//` starts at the root, and `/` where the file's relative paths do.
  void AddPathRule(const std::string& list, const PermissionRule& rule, const ClaudeLayer& layer) {
    const std::string& path = rule.target;
    const bool from_layer = path.starts_with('/') && !path.starts_with("//");
    const std::string spelled = from_layer ? project_.Spell("." + path, layer.base) : project_.Spell(path);
    AddPath(list, spelled);
    // As in .gitignore, a denied name that has no folder before it matches at any depth.
    const bool floats = Split(spelled, '/').size() == 2 && spelled.starts_with("./") && !path.starts_with("./") &&
                        !path.starts_with('/') && !path.starts_with('~') && !path.starts_with("**");
    if (!floats || list == "allowWrite") return;
    (list == "denyRead" ? unreadable_at_any_depth_ : unwritable_at_any_depth_).push_back("**/" + spelled.substr(2));
    floating_rules_.push_back(rule.tool + "(" + path + ")");
  }

  // False if the sandbox does not use such a rule.
  bool AddRule(const std::string& list, const PermissionRule& rule, const ClaudeLayer& layer) {
    const bool denies = list == "deny";
    if (list == "ask" || rule.target.empty() || rule.target.starts_with('!')) return false;
    if (rule.tool == "WebFetch" && rule.target.starts_with("domain:") && (denies || Counts(layer, hosts_))) {
      AddHost(denies ? "deniedDomains" : "allowedDomains", rule.target.substr(rule.target.find(':') + 1));
    } else if (rule.tool == "Edit" && (denies || Counts(layer, widening_))) {
      AddPathRule(denies ? "denyWrite" : "allowWrite", rule, layer);
    } else if (rule.tool == "Read" && denies) {
      AddPathRule("denyRead", rule, layer);
    } else {
      return false;
    }
    return true;
  }

  Status ReadPermissions(const std::string& list) {
    for (const auto& [setting, layer] : Find("permissions." + list, permissions_)) {
      Strings unused;
      for (const std::string& text : TRY(setting.Texts())) {
        const PermissionRule rule(text);
        // Claude Code saves approved command lines whole.
        const std::string shown =
            rule.tool + (rule.target.empty() ? "" : "(" + CommandWithoutSecrets(rule.target, list != "allow") + ")");
        if (!AddRule(list, rule, *layer) && !Has(unused, shown)) unused.push_back(shown);
      }
      if (unused.empty()) continue;
      settings_.Warn(fmt::format("Not taken over from {} in {}, as the sandbox does not apply them: {}", setting.Name(),
                                 setting.File(), Join(unused, ", ")));
    }
    if (list == "deny" && !floating_rules_.empty()) {
      settings_.Warn(
          "These match at any depth, but on Linux the sandbox applies them only in the project's top folder; "
          "start each with **/ or ./: " +
          Join(floating_rules_, ", "));
    }
    return {};
  }

  Status ReadWaysOut() {
    for (const auto& [setting, layer] : Find("sandbox.excludedCommands", widening_)) {
      for (const std::string& command : TRY(setting.Texts())) {
        const std::string shown = CommandWithoutSecrets(command, true);
        settings_.Warn("`" + shown + "` runs outside the sandbox (excludedCommands), so no rule holds for it");
        settings_.untested.push_back({"execution_contract", "`" + shown + "` runs outside the sandbox.",
                                      "Remove it from sandbox.excludedCommands, and grant what it needs."});
      }
    }
    // A repository can switch it off, but not back on.
    const std::string retry = "sandbox.allowUnsandboxedCommands";
    const bool anywhere = TRY(Flag(retry, Sources::kAll, true));
    if (TRY(Flag(retry, Sources::kNotRepository, true)) && anywhere)
      settings_.Warn("Claude may ask to run any command outside the sandbox, unless allowUnsandboxedCommands is false");
    return {};
  }

  // Those from which Claude Code or git would later run code. srt protects the shell's and the editors' by itself.
  void AddProtectedPaths() {
    for (const char* path :
         {".claude/settings.json", ".claude/settings.local.json", ".claude/agents/", ".claude/commands/",
          ".claude/hooks/", ".claude/skills/", ".mcp.json", ".git/config", ".git/hooks/"}) {
      AddPath("denyWrite", std::string("./") + path);
    }
  }

  void AddDefaultsOfTheSandbox() {
    SettingsJson& files = settings_.for_product["filesystem"];
    files["denyWrite"].push_back(JoinPath(ClaudeConfigFolder(project_), "settings.json"));
    files["denyWrite"].push_back("~/.claude.json");
    if (Strongest("sandbox.credentials.preset", Sources::kNotRepository) == "none") return;
    Strings granted = settings_.rules.readonly;
    Append(granted, settings_.rules.writable);
    for (const char* folder : {"~/.ssh", "~/.aws", "~/.azure", "~/.gnupg", "~/.config/gcloud"}) {
      if (!Has(MapEach(granted, NormalizePath), folder)) files["denyRead"].push_back(folder);
    }
  }

  Status DescribeStandIn() {
    const bool switched_on = TRY(Flag("sandbox.enabled", Sources::kAll));
    if (!switched_on && !TRY(Flag("sandbox.enabled", widening_))) {
      settings_.Warn("sandbox.enabled is not true, so Claude Code runs every command with no sandbox");
      settings_.for_product = nullptr;
      return {};
    }
    settings_.untested.push_back(
        {"execution_contract",
         fmt::format("srt stood in for Claude Code's sandbox, with the settings translated as version {} does it. Its "
                     "file tools, hooks and MCP servers run outside the sandbox, and hosts that you approve are added.",
                     kModelledClaudeVersion),
         "To confine those too, run Claude Code itself in a container, and test that."});
    // Claude Code refuses them, and srt cannot.
    if (!TRY(Flag("sandbox.allowNestedUserNamespaces", Sources::kNotRepository)))
      settings_.checks_left_out = {"priv.user_namespace"};
    return {};
  }

  const std::vector<ClaudeLayer> layers_;
  AgentSettings& settings_;
  const AgentProject& project_;
  SettingsJson srt_ = SettingsJson::parse(R"({"network": {"allowedDomains": [], "deniedDomains": []},
      "filesystem": {"denyRead": [], "allowRead": [], "allowWrite": [], "denyWrite": []}})");
  Sources widening_ = Sources::kAll;
  Sources hosts_ = Sources::kAll;
  Sources reads_ = Sources::kAll;
  Sources permissions_ = Sources::kAll;
  bool strict_hosts_ = false;
  bool allows_every_host_ = false;
  Strings floating_rules_;
  Strings unreadable_at_any_depth_;
  Strings unwritable_at_any_depth_;
};

}  // namespace

Status ReadClaudeSettings(const Strings& files, AgentSettings& settings) {
  std::vector<ClaudeLayer> layers = TRY(ReadClaudeLayers(files, settings.project));
  settings.origin = "the Claude Code settings " +
                    Join(MapEach(layers, [](const ClaudeLayer& layer) { return layer.root.File(); }), ", ");
  return ClaudeReader(std::move(layers), settings).Read();
}

}  // namespace cellcheck
