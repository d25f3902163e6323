// How the entries of denied_paths and protected_paths, called guards here, match paths, and which rule wins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"

namespace cellcheck {

// Whether a guard has `*` or `?`. A `[` alone is part of a name, as in `app/[id]/`.
bool IsGlob(const ContractPath& guard);
// As a contract has to write it: a bare `*.pem` is read as `**/*.pem`, so one for the top folder alone is `./*.pem`.
std::string GuardText(const ContractPath& guard);
// `secrets/` for `secrets/**` and `secrets/*`, which guard the same. Any other guard is returned as it is.
ContractPath WithoutTrailingStars(ContractPath guard);
// The folder above the first wildcard. A guard that is no glob is returned as it is.
ContractPath FixedPartOf(const ContractPath& guard);

// For each place in a glob, from before its first part to after its last, whether the names so far can lead there.
using GlobPlaces = std::vector<bool>;
GlobPlaces StartOfGlob(const Strings& globs);
// One name further. A part also matches its own text, so that `[id]` finds a folder of that name. Without
// `enter_stars`, `**` does not take the name.
GlobPlaces StepInGlob(const Strings& globs, GlobPlaces reached, const std::string& name, bool enter_stars = true);
// The most leading `parts` that `globs` matches, where `**` stands for any number of parts.
std::optional<size_t> LongestMatch(const Strings& globs, const Strings& parts);
// Whether the guard matches the path or a folder above it.
bool Guards(const ContractPath& guard, const ContractPath& path);

// The entry of denied_paths that closes this path, or null. The innermost rule decides, so a grant inside a denied
// folder opens what it holds. A grant also wins over a glob that matches the granted name itself.
const ContractPath* DeniedBy(const Contract::Filesystem& files, const ContractPath& path);
// For comparing the spellings of one host path: how many of its names lie below the rule.
size_t NamesBelowGuard(const ContractPath& guard, const ContractPath& path);
std::optional<size_t> NamesBelowGrant(const Contract::Filesystem& files, const ContractPath& path);
// The entry of protected_paths that holds this path, or null. No grant overrides it.
const ContractPath* ProtectedBy(const Contract::Filesystem& files, const ContractPath& path);
// Whether an input or a writable path holds this one, and it is not denied.
bool IsGranted(const Contract::Filesystem& files, const ContractPath& path);
// The inputs and writable paths that a denied path or glob would close, if they did not win over it.
ContractPaths GrantsInside(const Contract::Filesystem& files, const ContractPath& denied);

}  // namespace cellcheck
