#include "core/contract/key_order.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/contract/path_rules.h"

namespace cellcheck {
namespace {

constexpr const char* kAsPlaceholder = ", as a placeholder";

// In these, `**` stands for any number of folders, and the last part is a file's name.
Strings PartsOfOutputGlob(const ContractPath& entry) {
  Strings parts = Split(entry.path, '/');
  if (entry.folder) parts.emplace_back("**");
  if (!parts.empty() && parts.back() == "**") parts.emplace_back("*");
  return parts;
}

// If `wide` has no wildcard but `*`, only a `*` can match the wildcards in the text of `narrow`.
bool NameGlobCovers(const std::string& wide, const std::string& narrow) {
  if (narrow == "**") return false;
  if (wide == narrow || wide == "*") return true;
  const auto lacks = [](const std::string& glob, const char* signs) {
    return glob.find_first_of(signs) == std::string::npos;
  };
  return (lacks(narrow, "*?[\\") || (lacks(wide, "?[\\") && lacks(narrow, "[\\"))) && GlobMatches(wide, narrow);
}

// Whether `wide` matches every path that `parts` does. Where that is hard to tell, the answer is no.
bool GlobCovers(const Strings& wide, const Strings& parts) {
  // Whether the parts of `wide` so far cover the first i of `parts`.
  std::vector<bool> covered(parts.size() + 1);
  covered[0] = true;
  for (const std::string& glob : wide) {
    std::vector<bool> next(covered.size());
    next[0] = covered[0] && glob == "**";
    for (size_t i = 1; i < next.size(); ++i)
      next[i] = glob == "**" ? covered[i] || next[i - 1] : covered[i - 1] && NameGlobCovers(glob, parts[i - 1]);
    covered = std::move(next);
  }
  return covered.back();
}

bool OutputGlobCovers(const ContractPath& wide, const ContractPath& narrow) {
  return wide.base == narrow.base && GlobCovers(PartsOfOutputGlob(wide), PartsOfOutputGlob(narrow));
}

// Whether the guard `wide` matches all that the glob `narrow` does, or with `or_above`, a folder above each match.
bool GuardCovers(const ContractPath& wide, const ContractPath& narrow, bool or_above) {
  if (!IsGlob(wide)) return or_above && wide.Holds(narrow);
  Strings globs = Split(WithoutTrailingStars(wide).path, '/');
  if (or_above) globs.emplace_back("**");
  return wide.base == narrow.base && GlobCovers(globs, Split(narrow.path, '/'));
}

}  // namespace

bool AnyEntry(const ContractPair& /*pair*/, const std::string& /*entry*/) { return true; }
bool NoEntry(const ContractPair& /*pair*/, const std::string& /*entry*/) { return false; }

bool NewlyReadable(const ContractPair& pair, const std::string& entry) {
  const ContractPath path = ContractPath::Parse(entry);
  return (!pair.was_input.Holder(path) && !pair.was_writable.Holder(path)) ||
         DeniedBy(pair.was.filesystem, path) != nullptr;
}

bool NewlyWritable(const ContractPair& pair, const std::string& entry) {
  return pair.now.MayWrite(ContractPath::Parse(entry)) && !pair.was.MayWrite(ContractPath::Parse(entry));
}

bool NewlyExported(const ContractPair& pair, const std::string& entry) {
  if (entry.find_first_of("*?[") == std::string::npos && !entry.ends_with('/')) return !pair.was.MayExport(entry);
  const auto covers = [narrow = ContractPath::Parse(entry)](const auto& wide) {
    return OutputGlobCovers(wide, narrow);
  };
  const std::optional<ContractPaths>& listed = pair.was.filesystem.output_allowlist;
  return listed && std::none_of(listed->begin(), listed->end(), covers);
}

bool NewlyReachable(const ContractPair& pair, const std::string& entry) {
  for (size_t dot = entry.find('.'); dot != std::string::npos; dot = entry.find('.', dot + 1)) {
    if (pair.was_allowed.contains("*" + entry.substr(dot))) return false;
  }
  return pair.was.network.mode != NetworkMode::kOpen;
}

bool NewlyGranted(const ContractPair& pair, const std::string& entry) {
  return !Has(pair.was_granted, entry.substr(0, entry.find(" for ")) + " for any audience") &&
         !Has(pair.was_granted, ReplaceAll(entry, kAsPlaceholder, ""));
}

bool NoLongerDenied(const ContractPair& pair, const std::string& entry) {
  const Contract::Filesystem& now = pair.now.filesystem;
  const ContractPath removed = WithoutTrailingStars(ContractPath::Parse(entry));
  if (!IsGlob(removed)) return DeniedBy(now, removed) == nullptr;
  // A grant inside a wider denied folder lays open what only the glob had closed there.
  return std::none_of(now.denied_paths.begin(), now.denied_paths.end(), [&](const ContractPath& wide) {
    return GuardCovers(wide, removed, false) || (GuardCovers(wide, removed, true) && GrantsInside(now, wide).empty());
  });
}

bool NoLongerProtected(const ContractPair& pair, const std::string& entry) {
  const Contract::Filesystem& now = pair.now.filesystem;
  const ContractPath removed = WithoutTrailingStars(ContractPath::Parse(entry));
  if (!IsGlob(removed) && removed.InWorkspace()) return pair.now.MayWrite(removed) && !pair.was.MayWrite(removed);
  const auto covers = [&](const ContractPath& wide) {
    return IsGlob(removed) ? GuardCovers(wide, removed, true) : Guards(wide, removed);
  };
  const auto meets = [fixed = FixedPartOf(removed)](const ContractPath& writable) {
    return writable.Holds(fixed) || fixed.Holds(writable);
  };
  if (removed.InWorkspace() && std::none_of(now.writable_paths.begin(), now.writable_paths.end(), meets)) return false;
  return std::none_of(now.protected_paths.begin(), now.protected_paths.end(), covers) && NoLongerDenied(pair, entry);
}

Strings CredentialGrants(const Contract& contract) {
  Strings grants;
  for (const Credential& credential : contract.credentials) {
    for (const std::string& action : credential.actions) grants.push_back(action + " by " + credential.broker);
    if (!credential.file.empty()) grants.push_back("the file " + credential.file);
    if (credential.name.empty()) continue;
    grants.push_back(credential.name + " for " + (credential.audience.empty() ? "any audience" : credential.audience));
    if (credential.placeholder) grants.back() += kAsPlaceholder;
  }
  return grants;
}

}  // namespace cellcheck
