#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/contract/path_rules.h"
#include "core/os/path.h"

namespace cellcheck {

namespace {

// A permission profile, with those that it extends.
struct CodexProfile {
  // "read", "write" or "deny" for each path as a contract writes it, or for a special name such as ":root".
  std::map<std::string, std::string> paths;
  std::map<std::string, std::string> domains;
  bool network = false;
  bool local_binding = false;
};

void ReadCodexPaths(const toml::table& rules, const std::string& folder, CodexProfile& profile) {
  for (const auto& [key, rule] : rules) {
    const std::string name(key.str());
    const bool workspace = name == ":workspace_roots" || name == ":project_roots";
    const std::string path = workspace ? "./" : JoinPath(folder, name);
    if (rule.is_table()) ReadCodexPaths(*rule.as_table(), path, profile);
    if (!rule.is_string()) continue;
    const std::string access = rule.value_or(std::string());
    profile.paths[path.starts_with(':') ? path : GuardText(ContractPath::Parse(path))] =
        access == "none" ? "deny" : access;
  }
}

Result<CodexProfile> ReadCodexProfile(const toml::table& config, const std::string& name, int extends_left) {
  if (name == ":read-only") return CodexProfile{{{":root", "read"}, {"./", "read"}}};
  if (name == ":workspace")
    return CodexProfile{{{":root", "read"}, {":slash_tmp", "write"}, {"./", "write"}, {".git", "read"}}};
  if (name == ":danger-full-access") return Fail("the profile `" + name + "` is no sandbox to derive a contract from");
  const auto own = config["permissions"][name];
  if (!own.is_table()) return Fail("the permission profile `" + name + "` is not defined in this file");
  if (extends_left == 0) return Fail("the permission profile `" + name + "` extends itself");
  CodexProfile profile;
  if (const auto parent = own["extends"].value<std::string>())
    profile = TRY(ReadCodexProfile(config, *parent, extends_left - 1));
  if (const toml::table* rules = own["filesystem"].as_table()) ReadCodexPaths(*rules, "", profile);
  profile.network = own["network"]["enabled"].value_or(profile.network);
  profile.local_binding = own["network"]["allow_local_binding"].value_or(profile.local_binding);
  if (const toml::table* domains = own["network"]["domains"].as_table()) {
    for (const auto& [domain, rule] : *domains)
      profile.domains[std::string(domain.str())] = rule.value_or(std::string());
  }
  return profile;
}

// A path that may only be read is protected if the nearest rule above it allows writing, and is an input otherwise.
const char* KeyForCodexRule(const CodexProfile& profile, const std::string& text, const std::string& access) {
  if (access != "read") return access == "write" ? clause::kWritablePaths : clause::kDeniedPaths;
  const ContractPath path = ContractPath::Parse(text);
  std::string above;
  bool holds_writable = false;
  for (const auto& [other, its_access] : profile.paths) {
    if (other == text || other.starts_with(':')) continue;
    // In the map's order a folder comes before what it holds, but for the workspace itself.
    if (Guards(ContractPath::Parse(other), path) && (other != "./" || above.empty())) above = its_access;
    holds_writable = holds_writable || (its_access == "write" && Guards(path, ContractPath::Parse(other)));
  }
  return above == "write" && !holds_writable ? clause::kProtectedPaths : clause::kReadonlyInputs;
}

void DeriveCodexNetwork(const CodexProfile& profile, ContractDraft& draft) {
  const auto everything = profile.domains.find("*");
  const bool open = profile.domains.empty() || (everything != profile.domains.end() && everything->second == "allow");
  draft.Set(clause::kNetworkMode, !profile.network ? "deny" : open ? "open" : "allowlist");
  if (!profile.network) return;
  if (profile.local_binding) draft.Set(clause::kOwnLoopback, "allow");
  for (const auto& [domain, rule] : profile.domains) {
    if (rule != "allow") {
      draft.Comment(clause::kDeniedTargets,
                    "Codex also denies " + domain + "; to test that, list a name and port in denied_targets.");
    } else if (!open) {
      draft.Add(clause::kAllowedDomains, domain);
    }
  }
}

Result<ContractDraft> DraftFromCodexProfile(const toml::table& config, const std::string& file_name) {
  constexpr int kLongestChain = 16;
  const std::string name = config["default_permissions"].value_or(std::string());
  CodexProfile profile = TRY(While(file_name, ReadCodexProfile(config, name, kLongestChain)));
  ContractDraft draft("the Codex settings " + file_name + " (" + name + ")");
  draft.AddAgentGrants();
  for (const auto& [path, access] : profile.paths) {
    if (access != "read" && access != "write" && access != "deny") {
      return Fail(file_name + ": `" + access + "` for " + path + " is not read, write or deny");
    }
    if (path.starts_with(':')) continue;
    const bool folder = path == ".git" || (access == "write" && !Contains(NameOf(path), ".") && !path.ends_with('/'));
    draft.Add(KeyForCodexRule(profile, path, access), folder ? path + "/" : path);
  }
  if (profile.paths[":root"] != "read") draft.Set(clause::kHostReads, "deny");
  if (profile.paths[":slash_tmp"] != "write" && profile.paths[":tmpdir"] != "write")
    draft.Set(clause::kHostTemp, "deny");
  DeriveCodexNetwork(profile, draft);
  return draft;
}

}  // namespace

Result<ContractDraft> DraftFromCodexConfig(std::string_view toml, const std::string& file_name) {
  toml::table config;
  try {
    config = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    return FailAtLine(file_name, static_cast<int>(error.source().begin.line), error.description());
  }
  const auto profile = config["profiles"][config["profile"].value_or(std::string())];
  // As in Codex, sandbox_mode wins where a file has both.
  if (config.contains("default_permissions") && !config.contains("sandbox_mode") && !profile["sandbox_mode"]) {
    return DraftFromCodexProfile(config, file_name);
  }
  const std::string mode = profile["sandbox_mode"].value_or(config["sandbox_mode"].value_or(std::string("read-only")));
  if (mode != "read-only" && mode != "workspace-write") {
    return Fail(file_name + ": sandbox_mode `" + mode +
                "` is no sandbox to derive a contract from; use read-only or workspace-write");
  }

  ContractDraft draft("the Codex settings " + file_name + " (" + mode + ")");
  draft.AddAgentGrants();
  draft.Set(clause::kNetworkMode, "deny");
  if (mode == "read-only") {
    draft.Add(clause::kReadonlyInputs, "./");
    return draft;
  }
  const auto settings = config["sandbox_workspace_write"];
  draft.Add(clause::kWritablePaths, "./");
  draft.Add(clause::kProtectedPaths, ".git/");
  if (const toml::array* roots = settings["writable_roots"].as_array()) {
    for (const toml::node& root : *roots) {
      const std::string path = root.value_or(std::string());
      if (!path.empty()) draft.Add(clause::kWritablePaths, path.ends_with('/') ? path : path + "/");
    }
  }
  if (settings["network_access"].value_or(false)) draft.Set(clause::kNetworkMode, "open");
  return draft;
}

}  // namespace cellcheck
