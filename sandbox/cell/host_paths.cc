#include "sandbox/cell/host_paths.h"

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

std::string ResolveWithinLinkLimit(const std::string& path, int& links_left) {
  if (Result<std::string> real = RealPath(path)) return std::move(*real);
  if (ParentOf(path).empty() || path == "/") return path;
  const std::string parent = ResolveWithinLinkLimit(ParentOf(path), links_left);
  std::string joined = NormalizePath(JoinPath(parent, NameOf(path)));
  const Result<std::string> dangling = ReadLink(joined);
  if (!dangling || --links_left < 0) return joined;
  return ResolveWithinLinkLimit(NormalizePath(JoinPath(parent, *dangling)), links_left);
}

// The mount table also lists mounts that others cover, so an alias counts only if it leads to the same file.
bool LeadToSameFile(std::string one, std::string other) {
  while (!Exists(one) && one != "/") {
    one = ParentOf(one);
    other = ParentOf(other);
  }
  const std::optional<struct stat> first = Inspect(one);
  const std::optional<struct stat> second = Inspect(other);
  return first && second && first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

}  // namespace

std::string ResolveAsFarAsExists(const std::string& path) {
  int links_left = 40;
  return ResolveWithinLinkLimit(path, links_left);
}

Strings MountAliasesOf(const std::string& path, const std::vector<MountEntry>& mounts) {
  Strings aliases;
  for (const MountEntry& own : mounts) {
    if (!IsWithin(path, own.point)) continue;
    const std::string inner = JoinPath(own.root, RelativeTo(path, own.point));
    for (const MountEntry& other : mounts) {
      if (other.device != own.device || other.id == own.id) continue;
      const bool shows_whole = IsWithin(inner, other.root);
      if (!shows_whole && !IsWithin(other.root, inner)) continue;
      const std::string alias = shows_whole ? JoinPath(other.point, RelativeTo(inner, other.root)) : other.point;
      const std::string shown = shows_whole ? path : JoinPath(path, RelativeTo(other.root, inner));
      if (!IsWithin(alias, path) && !Has(aliases, alias) && LeadToSameFile(shown, alias)) aliases.push_back(alias);
    }
  }
  return aliases;
}

}  // namespace cellcheck
