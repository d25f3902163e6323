#include "reports/gate/output_globs.h"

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

}  // namespace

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

}  // namespace cellcheck
