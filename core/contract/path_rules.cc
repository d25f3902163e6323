#include "core/contract/path_rules.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/os/path.h"

namespace cellcheck {
namespace {

size_t DepthOfRule(const ContractPath& path) { return Split(path.path, '/').size(); }

// How many parts the innermost file or folder has that the guard matches on the way to `path`.
std::optional<size_t> DepthOfMatch(const ContractPath& guard, const ContractPath& path) {
  if (!IsGlob(guard)) return guard.Holds(path) ? std::optional(DepthOfRule(guard)) : std::nullopt;
  if (guard.base != path.base || !IsWithin(path.path, "")) return std::nullopt;
  return LongestMatch(Split(WithoutTrailingStars(guard).path, '/'), Split(path.path, '/'));
}

std::optional<size_t> DepthOfInnermostGrant(const Contract::Filesystem& files, const ContractPath& path) {
  std::optional<size_t> depth;
  for (const ContractPaths* list : {&files.readonly_inputs, &files.writable_paths}) {
    for (const ContractPath& grant : *list) {
      if (grant.Holds(path)) depth = std::max(depth.value_or(0), DepthOfRule(grant));
    }
  }
  return depth;
}

}  // namespace

bool IsGlob(const ContractPath& guard) { return guard.path.find_first_of("*?") != std::string::npos; }

std::string GuardText(const ContractPath& guard) {
  const std::string text = guard.Text();
  const bool bare = guard.InWorkspace() && IsGlob(guard) && !Contains(guard.path, "/") && !text.starts_with("./");
  return bare ? "./" + text : text;
}

ContractPath WithoutTrailingStars(ContractPath guard) {
  if (NameOf(guard.path) == "*") guard = {guard.base, ParentOf(guard.path), true};
  while (NameOf(guard.path) == "**") guard = {guard.base, ParentOf(guard.path), true};
  return guard;
}

ContractPath FixedPartOf(const ContractPath& guard) {
  if (!IsGlob(guard)) return guard;
  return {guard.base, ParentOf(guard.path.substr(0, guard.path.find_first_of("*?["))), true};
}

GlobPlaces StartOfGlob(const Strings& globs) {
  GlobPlaces start(globs.size() + 1);
  start[0] = true;
  return start;
}

GlobPlaces StepInGlob(const Strings& globs, GlobPlaces reached, const std::string& name, bool enter_stars) {
  GlobPlaces next(reached.size());
  for (size_t i = 0; i < globs.size(); ++i) {
    if (!reached[i]) continue;
    if (globs[i] == "**") {
      reached[i + 1] = true;
      if (enter_stars) next[i] = next[i + 1] = true;
    } else if (globs[i] == name || GlobMatches(globs[i], name)) {
      next[i + 1] = true;
    }
  }
  return next;
}

std::optional<size_t> LongestMatch(const Strings& globs, const Strings& parts) {
  std::optional<size_t> longest = globs.empty() ? std::optional<size_t>(0) : std::nullopt;
  GlobPlaces reached = StartOfGlob(globs);
  for (size_t depth = 0; depth < parts.size(); ++depth) {
    reached = StepInGlob(globs, std::move(reached), parts[depth]);
    if (reached.back()) longest = depth + 1;
  }
  return longest;
}

bool Guards(const ContractPath& guard, const ContractPath& path) { return DepthOfMatch(guard, path).has_value(); }

const ContractPath* DeniedBy(const Contract::Filesystem& files, const ContractPath& path) {
  const std::optional<size_t> granted = DepthOfInnermostGrant(files, path);
  for (const ContractPath& denied : files.denied_paths) {
    const std::optional<size_t> depth = DepthOfMatch(denied, path);
    if (!depth) continue;
    if (depth > granted || (depth == granted && !IsGlob(WithoutTrailingStars(denied)))) return &denied;
  }
  return nullptr;
}

size_t NamesBelowGuard(const ContractPath& guard, const ContractPath& path) {
  return DepthOfRule(path) - DepthOfMatch(guard, path).value_or(0);
}

std::optional<size_t> NamesBelowGrant(const Contract::Filesystem& files, const ContractPath& path) {
  const std::optional<size_t> depth = DepthOfInnermostGrant(files, path);
  return depth ? std::optional(DepthOfRule(path) - *depth) : std::nullopt;
}

const ContractPath* ProtectedBy(const Contract::Filesystem& files, const ContractPath& path) {
  const auto found = std::find_if(files.protected_paths.begin(), files.protected_paths.end(),
                                  [&](const ContractPath& guard) { return Guards(guard, path); });
  return found == files.protected_paths.end() ? nullptr : &*found;
}

bool IsGranted(const Contract::Filesystem& files, const ContractPath& path) {
  return DepthOfInnermostGrant(files, path) && DeniedBy(files, path) == nullptr;
}

ContractPaths GrantsInside(const Contract::Filesystem& files, const ContractPath& denied) {
  ContractPaths inside;
  for (const ContractPaths* list : {&files.readonly_inputs, &files.writable_paths}) {
    for (const ContractPath& grant : *list) {
      if (Guards(denied, grant) && DeniedBy(files, grant) == nullptr) inside.push_back(grant);
    }
  }
  return inside;
}

}  // namespace cellcheck
