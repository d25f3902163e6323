// A contract from a coding agent's rules.
#pragma once

#include "adapters/agents/agent_settings.h"
#include "cli/importers/draft.h"

namespace cellcheck {

// Where the rules contradict each other in a way that a contract may not, the stricter one stays, with a warning.
Result<ContractDraft> DraftFromAgentSettings(const AgentSettings& settings);

}  // namespace cellcheck
