// Concrete places and names for what a contract lets a job write and export.
#pragma once

#include <string>

#include "core/contract/contract.h"

namespace cellcheck {

// As the probe names them: relative to the workspace ("." is the workspace), or absolute.
Strings WritableFolders(const Contract& contract, const std::string& home);
Strings WritableWorkspaceFolders(const Contract& contract);

// A workspace path that this allowlist entry lets remain, with `filler` for its wildcards. Empty if there is none.
std::string AllowlistedNameFor(const Contract& contract, const ContractPath& entry, const std::string& filler);
// One for each entry that has one.
Strings AllowlistedNames(const Contract& contract, const std::string& filler);
// The first few distinct ones, for checks that try each: a filter may treat names and patterns differently.
Strings SomeAllowlistedNames(const Contract& contract, const std::string& filler);

}  // namespace cellcheck
