// Drafts of a contract from a run line, an inventory or an OCI configuration.
#pragma once

#include <string>

#include "cli/importers/draft.h"
#include "core/formats/yaml_input.h"
#include "core/model/inventory.h"

namespace cellcheck {

Result<ContractDraft> DraftFromRunLine(const Strings& words);

// What a cell was seen to have. `home` is the caller's.
ContractDraft DraftFromInventory(const Inventory& inventory, const std::string& home);

// An OCI runtime's config.json, or an image's configuration.
Result<ContractDraft> DraftFromOciConfig(const YamlValue& config);

}  // namespace cellcheck
