#include "adapters/agents/codex_layers.h"

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kCodexSystemFile = "/etc/codex/config.toml";
constexpr const char* kCodexManagedFile = "/etc/codex/managed_config.toml";
constexpr const char* kCodexRequirements = "/etc/codex/requirements.toml";

class CodexLayers {
 public:
  explicit CodexLayers(AgentSettings& settings) : settings_(settings), project_(settings.project) {}

  Result<CodexConfig> Read(const Strings& files) {
    const std::string own =
        JoinPath(GetVariable("CODEX_HOME").value_or(JoinPath(project_.home, ".codex")), "config.toml");
    TRY(AddIfThere(kCodexSystemFile));
    if (files.empty()) TRY(AddIfThere(own));
    for (const std::string& file : files) TRY(Add(file));
    const Strings folders = FoldersFromProjectRoot();
    for (const std::string& folder : folders) {
      const std::string file = JoinPath(folder, ".codex/config.toml");
      if (!files.empty() || !TRY(IsThere(file)) || RealPath(file).value_or(file) == RealPath(own).value_or(""))
        continue;
      if (TrustIn(folder, folders.front()) == "trusted") {
        TRY(Add(file));
      } else {
        settings_.Warn("Codex does not read " + file + ", as the project is not trusted");
      }
    }
    TRY(AddIfThere(kCodexManagedFile));
    if (Exists(kCodexRequirements))
      settings_.Warn(std::string("Not taken over: ") + kCodexRequirements + ", which Codex applies on top");
    config_.knows_project = !TrustIn(project_.folder, folders.front()).is_null();
    // Codex asks about the cell's workspace, whose own files are decoys.
    config_.merged.erase("projects");
    if (!uses_profiles_ && config_.merged.erase("default_permissions") > 0)
      settings_.Warn("default_permissions has no effect, as a later file sets sandbox_mode");
    return config_;
  }

 private:
  Strings FoldersFromProjectRoot() const {
    Strings folders;
    for (std::string folder = project_.folder; folder != "/"; folder = ParentOf(folder)) {
      folders.insert(folders.begin(), folder);
      if (Exists(JoinPath(folder, ".git"))) return folders;
    }
    return {project_.folder};
  }

  SettingsJson TrustIn(const std::string& folder, const std::string& root) const {
    const SettingValue projects = SettingValue::Root(config_.merged, "")["projects"];
    const SettingValue own = projects[folder]["trust_level"];
    return (own ? own : projects[root]["trust_level"]).Peek();
  }

  Status AddIfThere(const std::string& file) { return TRY(IsThere(file)) ? Add(file) : Status(); }

  Status Add(const std::string& file) {
    SettingsJson layer = TRY(ReadTomlSettings(file));
    MovePaths(layer, ParentOf(NormalizePath(JoinPath(project_.folder, file))));
    // The last file that has either key decides, and within one file the profile wins.
    if (layer.contains("sandbox_mode")) uses_profiles_ = false;
    if (layer.contains("default_permissions")) uses_profiles_ = true;
    config_.merged.merge_patch(layer);
    config_.files.push_back(file);
    return {};
  }

  static std::string ForCodex(const std::string& spelled) {
    const std::string path = spelled.starts_with("./") ? kWorkspaceInSettings + spelled.substr(1) : spelled;
    return path.ends_with('/') && Contains(path, "*") ? path + "**" : NormalizePath(path);
  }

  // The keys of such a table are paths, among other names. A relative one starts at `base`, if it can be one.
  void MoveKeys(SettingsJson& table, const std::string& base) const {
    SettingsJson moved = SettingsJson::object();
    for (const auto& item : table.items()) {
      const bool is_path = !base.empty() || item.key().starts_with('/') || item.key().starts_with('~');
      const std::string spelled = project_.Spell(item.key(), base);
      moved[is_path ? ForCodex(spelled) : item.key()] = item.value();
      for (const std::string& glob : is_path ? project_.GlobsInside(spelled) : Strings())
        moved[ForCodex(glob)] = item.value();
    }
    table = moved;
  }

  void MovePaths(SettingsJson& layer, const std::string& base) const {
    const SettingsJson::json_pointer roots("/sandbox_workspace_write/writable_roots");
    if (layer.contains(roots)) {
      for (SettingsJson& root : layer[roots]) {
        if (root.is_string()) root = ForCodex(project_.Spell(root, base));
      }
    }
    if (!layer.contains("permissions")) return;
    for (SettingsJson& profile : layer["permissions"]) {
      for (const auto& [key, from] : {std::pair{"filesystem", std::string()}, {"workspace_roots", base}}) {
        if (profile.contains(key) && profile[key].is_object()) MoveKeys(profile[key], from);
      }
    }
  }

  AgentSettings& settings_;
  const AgentProject& project_;
  CodexConfig config_{SettingsJson::object()};
  bool uses_profiles_ = false;
};

}  // namespace

Result<CodexConfig> ReadCodexLayers(const Strings& files, AgentSettings& settings) {
  return CodexLayers(settings).Read(files);
}

}  // namespace cellcheck
