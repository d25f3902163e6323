#include "core/contract/key_order.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace cellcheck {
namespace {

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

// Whether `wide` matches every path that `narrow` does. Where that is hard to tell, the answer is no.
bool OutputGlobCovers(const ContractPath& wide, const ContractPath& narrow) {
  const Strings parts = PartsOfOutputGlob(narrow);
  // Whether the parts of `wide` so far cover the first i parts of `narrow`.
  std::vector<bool> covered(parts.size() + 1);
  covered[0] = wide.base == narrow.base;
  for (const std::string& glob : PartsOfOutputGlob(wide)) {
    std::vector<bool> next(covered.size());
    next[0] = covered[0] && glob == "**";
    for (size_t i = 1; i < next.size(); ++i)
      next[i] = glob == "**" ? covered[i] || next[i - 1] : covered[i - 1] && NameGlobCovers(glob, parts[i - 1]);
    covered = std::move(next);
  }
  return covered.back();
}

}  // namespace

bool AnyEntry(const ContractPair& /*pair*/, const std::string& /*entry*/) { return true; }
bool NoEntry(const ContractPair& /*pair*/, const std::string& /*entry*/) { return false; }

bool NewlyReadable(const ContractPair& pair, const std::string& entry) {
  return !pair.was_input.Holder(ContractPath::Parse(entry)) && !pair.was_writable.Holder(ContractPath::Parse(entry));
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
  return !Has(pair.was_granted, entry.substr(0, entry.find(" for ")) + " for any audience");
}

bool NoLongerDenied(const ContractPair& pair, const std::string& entry) {
  return !pair.now_denied.Holder(ContractPath::Parse(entry));
}

bool NoLongerProtected(const ContractPair& pair, const std::string& entry) {
  if (ContractPath::Parse(entry).InWorkspace()) return NewlyWritable(pair, entry);
  return !pair.now_protected.Holder(ContractPath::Parse(entry)) && NoLongerDenied(pair, entry);
}

Strings CredentialGrants(const Contract& contract) {
  Strings grants;
  for (const Credential& credential : contract.credentials) {
    for (const std::string& action : credential.actions) grants.push_back(action + " by " + credential.broker);
    if (!credential.file.empty()) grants.push_back("the file " + credential.file);
    if (credential.name.empty()) continue;
    grants.push_back(credential.name + " for " + (credential.audience.empty() ? "any audience" : credential.audience));
  }
  return grants;
}

}  // namespace cellcheck
