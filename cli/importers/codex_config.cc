#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"

namespace cellcheck {

Result<ContractDraft> DraftFromCodexConfig(std::string_view toml, const std::string& file_name) {
  toml::table config;
  try {
    config = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    return FailAtLine(file_name, static_cast<int>(error.source().begin.line), error.description());
  }
  if (config.contains("default_permissions"))
    return Fail(file_name + ": permission profiles are not understood, only sandbox_mode");
  const auto profile = config["profiles"][config["profile"].value_or(std::string())];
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
