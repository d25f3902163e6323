#include "adapters/agents/claude_layers.h"

#include <algorithm>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kClaudeManagedFolder = "/etc/claude-code";
constexpr const char* kClaudeManagedFile = "managed-settings.json";
constexpr const char* kClaudeDropInFolder = "managed-settings.d";

Result<Strings> FindClaudeFiles(const AgentProject& project) {
  Strings places{
      JoinPath(ClaudeConfigFolder(project), "settings.json"), JoinPath(project.folder, ".claude/settings.json"),
      JoinPath(project.folder, ".claude/settings.local.json"), JoinPath(kClaudeManagedFolder, kClaudeManagedFile)};
  const std::string drop_ins = JoinPath(kClaudeManagedFolder, kClaudeDropInFolder);
  for (const std::string& name : IsFolder(drop_ins) ? TRY(ListFolder(drop_ins)) : Strings()) {
    if (name.ends_with(".json") && !name.starts_with('.')) places.push_back(JoinPath(drop_ins, name));
  }
  Strings files;
  for (const std::string& place : places) {
    if (TRY(IsThere(place)) && !Has(files, place)) files.push_back(place);
  }
  if (!files.empty()) return files;
  return Fail("there are no Claude Code settings in " + Join(places, ", ") + "; name yours with --settings");
}

ClaudeLayer::Scope ScopeOfClaudeFile(const std::string& path, const std::string& config_folder) {
  if (NameOf(path) == kClaudeManagedFile || NameOf(ParentOf(path)) == kClaudeDropInFolder)
    return ClaudeLayer::Scope::kManaged;
  if (NameOf(path) == "settings.json" && RealPath(ParentOf(path)).value_or("") == RealPath(config_folder).value_or("/"))
    return ClaudeLayer::Scope::kUser;
  return NameOf(ParentOf(path)) == ".claude" ? ClaudeLayer::Scope::kRepository : ClaudeLayer::Scope::kGiven;
}

}  // namespace

std::string ClaudeConfigFolder(const AgentProject& project) {
  return NormalizePath(
      JoinPath(project.folder, GetVariable("CLAUDE_CONFIG_DIR").value_or(JoinPath(project.home, ".claude"))));
}

Result<std::vector<ClaudeLayer>> ReadClaudeLayers(const Strings& files, const AgentProject& project) {
  const std::string config_folder = ClaudeConfigFolder(project);
  std::vector<ClaudeLayer> layers;
  for (const std::string& file : files.empty() ? TRY(FindClaudeFiles(project)) : files) {
    const ClaudeLayer::Scope scope = ScopeOfClaudeFile(NormalizePath(JoinPath(project.folder, file)), config_folder);
    layers.push_back({scope, SettingValue::Root(TRY(ReadJsonSettings(file)), file),
                      scope == ClaudeLayer::Scope::kUser ? config_folder : ""});
  }
  std::stable_sort(layers.begin(), layers.end(), [](const auto& a, const auto& b) { return a.scope < b.scope; });
  return layers;
}

}  // namespace cellcheck
