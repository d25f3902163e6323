// Contracts from Compose projects and dev containers. Each tool reads its own files.
#pragma once

#include <functional>
#include <string>

#include "adapters/compose/model.h"
#include "cli/importers/kinds.h"

namespace cellcheck {

bool IsComposeFile(const SandboxFile& file);
Result<DerivedContract> DeriveFromComposeFile(const SandboxFile& file);
Result<DerivedContract> DeriveFromComposeLine(const Strings& words);

bool IsDevcontainerFile(const SandboxFile& file);
// `path` is a devcontainer.json, or its project's folder.
Result<DerivedContract> DeriveFromDevcontainer(const std::string& path);

// Reads the variables that the job gets from a sandbox's settings, given the caller's. Each is NAME=value, or NAME.
using JobVariables = std::function<Result<Strings>(const Strings& environment)>;
// Grants the secrets that the caller passes through, and warns of the others and of a proxy.
Status AddJobVariables(const JobVariables& read, ContractDraft& draft);
// Whether WarnOfServiceKeys speaks of this option of a service's `docker run` line, in Compose's own words.
bool IsNamedAsInCompose(const RunOption& option);
void WarnOfServiceKeys(const Json& model, const std::string& service, ContractDraft& draft);
void WarnOfSharedVolume(const RunMount& mount, ContractDraft& draft);
void WarnOfNamedUser(const std::string& user, ContractDraft& draft);
// The variables of the line's service, as JobVariables has them.
Result<Strings> VariablesOfService(const ComposeSource& source, const Strings& environment);

}  // namespace cellcheck
