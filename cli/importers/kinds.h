// The kinds of file that `cellcheck init --from` understands.
#pragma once

#include <string>

#include "adapters/choice.h"
#include "cli/importers/draft.h"

namespace cellcheck {

struct SandboxFile {
  // As the user wrote it.
  std::string path;
  // Decoded to UTF-8.
  std::string text;
  // --service, for a kind that has several sandboxes in one file.
  std::string service;
  // --container, --context and --namespace, for a manifest.
  PodChoice pod;
};

struct DerivedContract {
  ContractDraft draft;
  // How `cellcheck run` names the sandbox that the draft came from. Empty if the source does not say how it is started.
  BackendChoice sandbox;
};

Result<DerivedContract> DeriveFromFile(const std::string& path, const std::string& service, PodChoice pod = {});
Result<DerivedContract> DeriveFromRunLine(const Strings& words);
// --like.
Result<DerivedContract> DeriveFromContainer(const std::string& container);

bool IsKubernetesManifest(const SandboxFile& file);
Result<DerivedContract> DeriveFromPod(const PodChoice& choice);

// `agent` is a value of --agent. With no `files`, the settings are found as the agent would find them.
Result<DerivedContract> DeriveFromAgent(const std::string& agent, const Strings& files);
bool IsClaudeSettings(const SandboxFile& file);
bool IsSrtSettings(const SandboxFile& file);
bool IsCodexSettings(const SandboxFile& file);

// Whether the file is a JSON object with a key of this name at any depth. It need not be valid: its reader says why
// not.
bool HasJsonKey(const SandboxFile& file, const std::string& key);

}  // namespace cellcheck
