// Codex's sandbox settings: a permission profile, or the older sandbox_mode, which stands for a built-in profile.
#include <map>

#include "adapters/agents/agent_settings.h"
#include "adapters/agents/codex_layers.h"
#include "core/contract/path_rules.h"
#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// "read", "write" or "deny" for each path. A folder comes before what it holds.
using CodexPaths = std::map<std::string, std::string>;

std::string SpellCodexPath(const std::string& path) {
  const std::string spelled =
      IsWithin(path, kWorkspaceInSettings) ? "./" + RelativeTo(path, kWorkspaceInSettings) : path;
  return spelled == "~" ? "~/" : spelled;
}

std::string BelowCodexPath(const std::string& folder, const std::string& path) {
  const std::string below = NormalizePath(path);
  return below.empty() ? folder : folder + (folder.ends_with('/') ? "" : "/") + below;
}

class CodexReader {
 public:
  CodexReader(const CodexConfig& config, AgentSettings& settings)
      : root_(SettingValue::Root(config.merged, Join(config.files, ", "))),
        knows_project_(config.knows_project),
        settings_(settings),
        rules_(settings.rules) {}

  Status Read() {
    settings_.for_product = root_.Peek();
    const std::string profile = TRY(root_["default_permissions"].Text());
    constexpr int kLongestChain = 16;
    TRY(profile.empty() ? ReadSandboxMode() : ReadProfile(profile, kLongestChain));
    if (!profile.empty()) settings_.origin += " (" + profile + ")";
    TakePaths();
    TRY(TakeNetwork());
    TRY(ReadExcludedVariables());
    if (root_["approval_policy"].Take() != "never")
      settings_.Warn("Codex may ask to run any command outside the sandbox, unless approval_policy is never");
    settings_.WarnOfUnread(root_);
    return {};
  }

 private:
  Status ReadSandboxMode() {
    // Newer versions refuse this way to choose a profile, and say so at the launch.
    const SettingValue chosen = root_["profiles"][TRY(root_["profile"].Text())]["sandbox_mode"];
    std::string mode = TRY((chosen ? chosen : root_["sandbox_mode"]).Text());
    if (mode.empty() && root_["permissions"]) {
      return root_["permissions"].Wrong("no profile is chosen; set default_permissions, as Codex demands too");
    }
    if (mode.empty()) {
      mode = knows_project_ ? "workspace-write" : "read-only";
      settings_.Warn(
          "No sandbox_mode is set. Codex's default is read-only, and workspace-write in a project that it "
          "has asked you about; here it is " +
          mode);
    }
    settings_.origin += " (" + mode + ")";
    // Unlike the agent, `codex sandbox` takes this key only from its command line.
    settings_.arguments = {"-c", "sandbox_mode=" + mode};
    if (mode == "read-only" || mode == "danger-full-access") return ReadProfile(":" + mode, 0);
    if (mode != "workspace-write")
      return root_["sandbox_mode"].Wrong("expected read-only, workspace-write or danger-full-access");
    TRY(ReadProfile(":workspace", 0));
    const SettingValue options = root_["sandbox_workspace_write"];
    for (const std::string& root : TRY(options["writable_roots"].Texts())) roots_.push_back(SpellCodexPath(root));
    if (TRY(options["exclude_slash_tmp"].Flag(false))) special_.erase(":slash_tmp");
    if (TRY(options["exclude_tmpdir_env_var"].Flag(false))) special_.erase(":tmpdir");
    network_ = TRY(options["network_access"].Flag(false));
    return {};
  }

  Status ReadProfile(const std::string& name, int extends_left) {
    if (name == ":danger-full-access") {
      settings_.why_no_rules = root_.File() + ": danger-full-access is no sandbox";
      settings_.Warn("With danger-full-access, Codex runs every command with no sandbox");
      settings_.for_product = nullptr;
      return {};
    }
    if (name == ":read-only" || name == ":workspace") {
      special_[":root"] = "read";
      if (name == ":workspace") special_[":slash_tmp"] = special_[":tmpdir"] = in_roots_[""] = "write";
      return {};
    }
    const SettingValue profile = root_["permissions"][name];
    if (!profile) return profile.Wrong("this permission profile is not defined");
    if (extends_left == 0) return profile.Wrong("this permission profile extends itself");
    if (profile["extends"]) TRY(ReadProfile(TRY(profile["extends"].Text()), extends_left - 1));
    profile["description"].Take();
    for (const SettingValue& root : TRY(profile["workspace_roots"].Entries())) {
      std::erase(roots_, SpellCodexPath(root.Key()));
      if (TRY(root.Flag(false))) roots_.push_back(SpellCodexPath(root.Key()));
    }
    for (const SettingValue& rule : TRY(profile["filesystem"].Entries())) TRY(ReadPathRule(rule));
    network_ = TRY(profile["network"]["enabled"].Flag(network_));
    return ReadProxyRules(profile["network"]);
  }

  static Result<std::string> Access(const SettingValue& rule) {
    const std::string access = TRY(rule.Text());
    if (!Has({"read", "write", "deny", "none"}, access))
      return rule.Wrong("`" + access + "` is not read, write or deny");
    return access == "none" ? "deny" : access;
  }

  Status ReadPathRule(const SettingValue& rule) {
    const std::string& key = rule.Key();
    const bool scoped = rule.Peek().is_object();
    if (!scoped && Has({":root", ":minimal", ":slash_tmp", ":tmpdir"}, key)) special_[key] = TRY(Access(rule));
    const bool in_roots = key == ":workspace_roots" || key == ":project_roots";
    if (!in_roots && !key.starts_with('/') && !key.starts_with('~')) return {};
    for (const SettingValue& entry : scoped ? TRY(rule.Entries()) : std::vector{rule}) {
      const std::string below = scoped ? WithoutTrailingStars({.path = NormalizePath(entry.Key())}).path : "";
      (in_roots ? in_roots_[below] : paths_[BelowCodexPath(SpellCodexPath(key), below)]) = TRY(Access(entry));
    }
    return {};
  }

  Status ReadProxyRules(const SettingValue& network) {
    rules_.own_loopback = TRY(network["allow_local_binding"].Flag(rules_.own_loopback));
    for (const SettingValue& domain : TRY(network["domains"].Entries())) domains_[domain.Key()] = TRY(domain.Text());
    return {};
  }

  // Of the innermost rule above the path, or "".
  std::string AccessAround(const std::string& path) const {
    std::string access;
    for (const auto& [other, its_access] : paths_) {
      if (other != path && Guards(ContractPath::Parse(other), ContractPath::Parse(path))) access = its_access;
    }
    return access;
  }

  void TakePaths() {
    for (const std::string& root : roots_) {
      for (const auto& [below, access] : in_roots_) paths_.emplace(BelowCodexPath(root, below), access);
    }
    if (special_[":root"] == "write") paths_.emplace("/", "write");
    if (special_[":slash_tmp"] == "deny") paths_.emplace("/tmp", "deny");
    if (special_[":tmpdir"] == "deny" && GetVariable("TMPDIR")) paths_.emplace(TempFolder(), "deny");
    rules_.reads_host = special_[":root"] == "read" || special_[":root"] == "write";
    TakeTempFolders();
    // Codex keeps these read-only in each writable root, unless a rule names one.
    const Strings kept{".git", ".agents", ".codex", ".aws"};
    for (const auto& [path, access] : paths_) {
      if (access != "write" || !settings_.project.MeansFolder(path, true) || Has(kept, NameOf(path))) continue;
      for (const std::string& name : kept) {
        if (!paths_.contains(BelowCodexPath(path, name))) rules_.unwritable.push_back(BelowCodexPath(path, name) + "/");
      }
    }
    for (const auto& [path, access] : paths_) {
      if (access != "read") {
        (access == "write" ? rules_.writable : rules_.unreadable).push_back(path);
      } else {
        (AccessAround(path) == "write" && !HoldsWritable(path) ? rules_.unwritable : rules_.readonly).push_back(path);
      }
      if (settings_.project.LiesBelow(path) && !paths_.contains("./") && access != "read")
        settings_.Warn("The rule for " + path +
                       " also covers the project, but not the workspace that stands in for it");
    }
  }

  bool HoldsWritable(const std::string& path) const {
    for (const auto& [other, access] : paths_) {
      if (access == "write" && Guards(ContractPath::Parse(path), ContractPath::Parse(other))) return true;
    }
    return false;
  }

  void TakeTempFolders() {
    const bool tmpdir = special_[":tmpdir"] == "write" && GetVariable("TMPDIR");
    rules_.writes_temp = special_[":slash_tmp"] == "write" || tmpdir;
    if (rules_.writes_temp && (special_[":slash_tmp"] != "write" || special_[":tmpdir"] != "write"))
      settings_.Warn("Only one of /tmp and $TMPDIR is writable. The contract's host_temp allows both");
  }

  Status TakeNetwork() {
    const SettingValue proxy = root_["features"]["network_proxy"];
    const bool filtered = TRY((proxy.Peek().is_object() ? proxy["enabled"] : proxy).Flag(false));
    TRY(ReadProxyRules(proxy));
    if (!network_) {
      rules_.own_loopback = false;
      if (!domains_.empty()) settings_.Warn("The network is not enabled, so the rules for domains have no effect");
      return {};
    }
    if (!filtered && !domains_.empty())
      settings_.Warn("Without features.network_proxy, Codex applies no rule for domains, and the network is open");
    rules_.any_host = !filtered && domains_.empty();
    for (const auto& [domain, rule] : domains_) {
      Strings& hosts = rule == "allow" ? rules_.allowed_hosts : rules_.denied_hosts;
      if (domain == "*" && rule == "allow") {
        rules_.any_host = true;
      } else {
        // Two stars cover the name itself too.
        Append(hosts, domain.starts_with("**.") ? Strings{domain.substr(3), domain.substr(1)} : Strings{domain});
      }
    }
    return {};
  }

  // One name stands for all that a pattern matches.
  Status ReadExcludedVariables() {
    for (const std::string& pattern : TRY(root_["shell_environment_policy"]["exclude"].Texts()))
      rules_.denied_variables.push_back(ReplaceEach(pattern, {{"*", "DECOY"}, {"?", "X"}}));
    return {};
  }

  const SettingValue root_;
  const bool knows_project_;
  AgentSettings& settings_;
  AgentRules& rules_;
  Strings roots_{"./"};
  CodexPaths paths_;
  // Below each of `roots_`.
  CodexPaths in_roots_;
  // For names such as ":root".
  CodexPaths special_;
  std::map<std::string, std::string> domains_;
  bool network_ = false;
};

}  // namespace

Status ReadCodexSettings(const Strings& files, AgentSettings& settings) {
  const CodexConfig config = TRY(ReadCodexLayers(files, settings));
  settings.origin = config.files.empty() ? "Codex's defaults" : "the Codex settings " + Join(config.files, ", ");
  return CodexReader(config, settings).Read();
}

}  // namespace cellcheck
