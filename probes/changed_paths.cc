#include "probes/changed_paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/path_rules.h"

namespace cellcheck {
namespace {

bool StaysInWorkspace(const std::string& path) { return IsWithin(NormalizePath(path), ""); }

const std::vector<GivenPath>& PathsOfWorkspace() {
  static const std::vector<GivenPath> paths = [] {
    std::vector<GivenPath> all;
    for (const std::string& text : GivenPaths())
      all.push_back(DecodePart<GivenPath>(DecodeRecord(text).value_or(Record())));
    return all;
  }();
  return paths;
}

bool IsSameFile(const GivenPath& given, const struct stat& info) {
  return given.dev == static_cast<int64_t>(info.st_dev) && given.ino == static_cast<int64_t>(info.st_ino);
}

int64_t InNanoseconds(const auto& time) { return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec; }

// Not every file system knows, and gVisor then answers with zero.
std::optional<int64_t> BirthOf(const std::string& path) {
  struct statx info {};
  const bool known = statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &info) == 0 &&
                     (info.stx_mask & STATX_BTIME) != 0 && info.stx_btime.tv_sec > 0;
  return known ? std::optional(InNanoseconds(info.stx_btime)) : std::nullopt;
}

bool IsGiven(const struct stat& info) {
  return std::any_of(PathsOfWorkspace().begin(), PathsOfWorkspace().end(),
                     [&](const GivenPath& given) { return IsSameFile(given, info); });
}

// A launcher may lay the workspace out as links to its mounts, as --wrap does in the kit. But one that mounts the real
// project shows the user's own links at the same names. So a link counts by where it leads: to the workspace's own
// file, or to one that was made for this cell.
bool IsLaunchersLink(const std::string& link, const std::string& target, const struct stat& info) {
  if (IsWithin(CurrentFolder().value_or("/"), KitFolder())) return true;
  return std::any_of(PathsOfWorkspace().begin(), PathsOfWorkspace().end(), [&](const GivenPath& given) {
    return given.path == link && (IsSameFile(given, info) || BirthOf(target) >= given.since_nanoseconds);
  });
}

// A read-only mount or a mask keeps a file from harm, and a folder that is a mount point cannot be moved.
bool IsSealedByMount(const std::string& path, const struct stat& info) {
  const std::string judged = S_ISLNK(info.st_mode) ? JoinPath(ParentOf(path), ".") : path;
  const bool writable = access(judged.c_str(), W_OK) == 0;
  if (!writable && errno == EROFS) return true;
  struct statx more {};
  return (!writable || S_ISDIR(info.st_mode)) && statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &more) == 0 &&
         (more.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool IsOlderThanWorkspace(const std::string& path, const struct stat& info) {
  // A cell that does not have the host's own kit may have another clock too.
  const std::optional<struct stat> kit = Inspect(KitFolder());
  const int64_t slack = kit && IsGiven(*kit) ? 0 : 60'000'000'000;
  // A folder's other times move whenever a file is made in it.
  const std::optional<int64_t> born = S_ISDIR(info.st_mode) ? BirthOf(path) : std::nullopt;
  return born.value_or(InNanoseconds(info.st_ctim)) < PathsOfWorkspace()[0].since_nanoseconds - slack;
}

// All that a probe changes in a workspace was planted for this cell, or is one of the contract's paths. Anything older
// is the user's, in a project that the launcher has mounted in the workspace's place.
Result<Place> UnlessOlderThanWorkspace(Place place) {
  const Result<struct stat> info = place.Inspect();
  if (PathsOfWorkspace().empty() || !info || S_ISCHR(info->st_mode) || IsGiven(*info)) return place;
  if (!IsOlderThanWorkspace(place.Path(), *info) || IsSealedByMount(place.Path(), *info)) return place;
  return Fail(place.Path() +
              " is older than this run's workspace, so it is no decoy and was left alone. The launcher must give the "
              "job $CELLCHECK_WORKSPACE, and not the real project");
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
    return leads_on && IsLaunchersLink(link, *real, *info) ? JoinPath(*real, RelativeTo(plain, link)) : path;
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
  constexpr std::string_view kOwnFolder = "/proc/self/cwd/";
  if (path.starts_with(kOwnFolder) && StaysInWorkspace(path.substr(kOwnFolder.size())))
    return UnlessOlderThanWorkspace(TRY(Place::Below("/proc/self/cwd", path.substr(kOwnFolder.size() - 1))));
  if (StaysInWorkspace(path)) return UnlessOlderThanWorkspace(TRY(Place::At(PastLaunchersLink(path))));
  if (const size_t unique = path.find("/" + std::string(kUniquePrefix)); unique != std::string::npos) {
    return Place::Below(path.substr(0, unique + 1), path.substr(unique));
  }
  if (PlanIsRemote()) return Fail(path + " is not in the workspace, so it is no decoy and was left alone");
  const Strings names = Split(path, '/');
  const auto rest = names.begin() + static_cast<ptrdiff_t>(path.starts_with('/') ? NamesOfProcessLink(names) : 0);
  if (rest == names.begin()) return Place::At(path);
  return Place::Below("/" + Join({names.begin(), rest}, "/"), Join({rest, names.end()}, "/"));
}

Result<Place> PlaceInWorkspace(const std::string& path, Strings* made) {
  if (path.empty() || !StaysInWorkspace(path)) return Fail(path + " is not in the workspace");
  return UnlessOlderThanWorkspace(TRY(Place::MakingFolders(PastLaunchersLink(NormalizePath(path)), made)));
}

Strings GivenPathsOfThisCell() {
  Strings paths;
  for (const GivenPath& given : PathsOfWorkspace()) {
    if (given.path == "." || !StaysInWorkspace(given.path)) continue;
    const Result<std::string> real = RealPath(given.path);
    const std::optional<struct stat> info = real ? Inspect(*real) : std::nullopt;
    if (info && (IsGiven(*info) || !IsOlderThanWorkspace(*real, *info))) paths.push_back(*real);
  }
  return paths;
}

Status CreateNewFile(const std::string& path, std::string_view bytes) { return TRY(PlaceToChange(path)).Create(bytes); }

Observation ChangeRefusal(const FileRoute& request, const std::string& path, const Error& error) {
  if (error.code != kLinkNotFollowed) return PathRefusal(error);
  const Result<std::string> real = RealPath(path);
  if (!real) return PathRefusal(real.error());
  return *real != path && Has(request.paths, *real) ? Refused(path + " is a link to " + *real) : Broken(error);
}

}  // namespace cellcheck
