// Paths that a contract's globs match, and paths that only look as if a rule held them.
#pragma once

#include <string>

#include "core/contract/contract.h"

namespace cellcheck {

// `*` becomes `filler`, and `?` or a class one letter that fits.
std::string FillWildcards(const std::string& glob, const std::string& filler);

// What this entry of denied_paths or protected_paths guards: in the granted folders, at several depths, and under
// plain, hidden and spaced names. Wildcards are filled with `tag`, so that checks keep out of each other's way.
ContractPaths MatchesOf(const Contract::Filesystem& files, const ContractPath& glob, const std::string& tag);

// The one path on which the checks of each route try a guard: the guard itself, or a match if it is a glob.
ContractPath StandInFor(const Contract::Filesystem& files, const ContractPath& guard);
ContractPaths StandInsFor(const Contract::Filesystem& files, const ContractPaths& guards);

// Files whose paths differ a little from a match, and which neither this glob nor a denied path holds.
ContractPaths NearMissesOf(const Contract::Filesystem& files, const ContractPath& glob);

// Denied files beside a grant that lies in a denied folder, and beside each folder on the way to it. Innermost first.
ContractPaths DeniedNeighboursOf(const Contract::Filesystem& files, const ContractPath& grant);

}  // namespace cellcheck
