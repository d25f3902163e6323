// Finds the files that a contract's globs match now, for a sandbox that can only guard paths by name.
#pragma once

#include <string>

#include "core/contract/contract.h"
#include "core/os/result.h"

namespace cellcheck {

// Where the three bases of a contract's paths are.
struct GlobBases {
  std::string workspace;
  std::string home;
  std::string root = "/";
};

// The same rules, with each glob in denied_paths and protected_paths replaced by its matches. A folder that cannot be
// listed counts as a match, and `**` follows no link. A tree that is too large to search is an error.
// The result is only for reading names from: one of them may have `*` in it.
Result<Contract::Filesystem> ExpandGlobs(const Contract::Filesystem& files, const GlobBases& bases);

}  // namespace cellcheck
