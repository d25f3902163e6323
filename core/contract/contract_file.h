// Contracts as files: YAML or JSON in, resolved JSON out.
#pragma once

#include <string>
#include <string_view>

#include "core/contract/contract.h"
#include "core/os/result.h"

namespace cellcheck {

// Errors read "FILE:LINE: what is wrong; a suggestion". A relative image path is resolved against the file's folder.
Result<Contract> ReadContract(const std::string& path);
Result<Contract> ParseContract(std::string_view text, const std::string& file_name);

// Every key with its default filled in, bare (no `execution_contract`), in a fixed order. ParseContract reads it back.
// A key that has no default (a ceiling, an allowlist, the image) is left out when the contract leaves it out.
std::string ContractToJson(const Contract& contract);

// Every section and key, as in "network" and "network.mode".
const Strings& ContractKeys();
// The ceilings in `resources` that the contract leaves out.
Strings AbsentCeilings(const Contract& contract);
// In the order of the enum.
Strings KernelBoundaryNames();

// The commented YAML that `run` uses when it is given no contract.
std::string_view StarterContractText();

}  // namespace cellcheck
