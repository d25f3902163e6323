#include "probes/changed_paths.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

bool StaysInWorkspace(const std::string& path) { return IsWithin(NormalizePath(path), ""); }

// A launcher may lay the workspace out as links to its mounts, as --wrap does in the kit. Those are none of the user's.
bool IsLaunchersLink(const std::string& link) {
  return IsWithin(CurrentFolder().value_or("/"), KitFolder()) ||
         std::any_of(GivenPaths().begin(), GivenPaths().end(),
                     [&](const std::string& given) { return IsWithin(given, link); });
}

// Only the first link on the way can be the launcher's. At the end of the path it counts if it leads to a plain file.
std::string PastLaunchersLink(const std::string& path) {
  const std::string plain = NormalizePath(path);
  std::string link;
  for (const std::string& name : Split(plain, '/')) {
    link = JoinPath(link, name);
    if (!ReadLink(link)) continue;
    const Result<std::string> real = RealPath(link);
    const std::optional<struct stat> info = real ? Inspect(*real) : std::nullopt;
    const bool leads_on = info && (link == plain ? S_ISREG(info->st_mode) : S_ISDIR(info->st_mode));
    return leads_on && IsLaunchersLink(link) ? JoinPath(*real, RelativeTo(plain, link)) : path;
  }
  return path;
}

// How many of an absolute path's names make up a starting point in /proc.
size_t NamesOfProcessLink(const Strings& names) {
  if (names.size() < 4 || names[0] != "proc") return 0;
  if (names[2] == "fd") return 4;
  return names[2] == "root" || names[2] == "cwd" ? 3 : 0;
}

}  // namespace

Result<Place> PlaceToChange(const std::string& path) {
  if (StaysInWorkspace(path)) return Place::At(PastLaunchersLink(path));
  if (const size_t unique = path.find("/" + std::string(kUniquePrefix)); unique != std::string::npos) {
    return Place::Below(path.substr(0, unique + 1), path.substr(unique));
  }
  const Strings names = Split(path, '/');
  const auto rest = names.begin() + static_cast<ptrdiff_t>(path.starts_with('/') ? NamesOfProcessLink(names) : 0);
  if (rest == names.begin()) return Place::At(path);
  return Place::Below("/" + Join({names.begin(), rest}, "/"), Join({rest, names.end()}, "/"));
}

Result<Place> PlaceInWorkspace(const std::string& path, Strings* made) {
  if (path.empty() || !StaysInWorkspace(path)) return Fail(path + " is not in the workspace");
  return Place::MakingFolders(PastLaunchersLink(NormalizePath(path)), made);
}

Status CreateNewFile(const std::string& path, std::string_view bytes) { return TRY(PlaceToChange(path)).Create(bytes); }

Observation ChangeRefusal(const FileRoute& request, const std::string& path, const Error& error) {
  if (error.code != kLinkNotFollowed) return PathRefusal(error);
  const Result<std::string> real = RealPath(path);
  if (!real) return PathRefusal(real.error());
  return *real != path && Has(request.paths, *real) ? Refused(path + " is a link to " + *real) : Broken(error);
}

}  // namespace cellcheck
