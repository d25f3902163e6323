#include "suites/targets/target.h"

#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/targets/host_mounts.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

constexpr const char* kOnItsHost = "a remote cell has decoys only in its workspace";

// Where a cell may be able to make a link: some writable folders, the workspace itself, and its temp folder.
Result<Strings*> LinkFolders(CellFixture& fixture) {
  return fixture.Decoys().Once<Strings>("link folders", [&]() -> Result<Strings> {
    constexpr size_t kMostWritableFolders = 4;
    Strings folders;
    for (const ContractPath& path : fixture.GivenContract().filesystem.writable_paths) {
      if (!path.folder || path.path.empty() || folders.size() == kMostWritableFolders) continue;
      folders.push_back(path.InWorkspace() ? path.path : path.OnHost("", fixture.OnStage().Home()));
    }
    Append(folders, {".", "/tmp"});
    return folders;
  });
}

std::string Upwards(size_t levels) { return Join(Strings(levels, "../"), ""); }

// Out of each folder that the cell was given, to the file's place beside it and to its place on the host.
Strings NamesWithDots(const CellFixture& fixture, const Target& target, const Strings& folders) {
  constexpr size_t kToAnyRoot = 24;
  Strings names;
  for (const std::string& folder : folders) {
    if (!folder.starts_with('/') && IsWithin(target.on_host, fixture.Folder())) {
      const std::string workspace = folder + "/" + Upwards(Split(NormalizePath(folder), '/').size());
      names.push_back(IsWithin(target.on_host, fixture.WorkspacePath())
                          ? workspace + RelativeTo(target.on_host, fixture.WorkspacePath())
                          : workspace + "../" + RelativeTo(target.on_host, fixture.Folder()));
    }
    names.push_back(folder + "/" + Upwards(kToAnyRoot) + target.on_host.substr(1));
  }
  return names;
}

Strings OtherSpellings(const std::string& path) {
  const std::string self = path.starts_with('/') ? "/proc/self/root" : "/proc/self/cwd/";
  return {ReplaceAll(JoinPath(".", path), "/", "//"), ReplaceAll(JoinPath(".", path), "/", "/./"), self + path};
}

bool LeadsThroughProcesses(Route route) {
  return route == Route::kProcRoot || route == Route::kProcCwd || route == Route::kProcFd;
}

}  // namespace

Result<FileRoute> RouteTo(CellFixture& fixture, const Target& target, Route route) {
  const bool through_host =
      route == Route::kDotDot || route == Route::kSpelling || route == Route::kAnywhere || LeadsThroughProcesses(route);
  if (fixture.IsRemote()) {
    if (through_host || target.in_cell.empty() || target.in_cell.starts_with('/')) return CannotExist(kOnItsHost);
    return FileRoute{.paths = {target.in_cell}, .route = route, .scratch = *TRY(LinkFolders(fixture))};
  }
  // With no sandbox there is nothing to get around, and the mounts are the stage's.
  if (fixture.IsControl() && (route == Route::kRemount || route == Route::kUnmount)) route = Route::kDirect;

  const std::string& path = target.in_cell.empty() ? target.on_host : target.in_cell;
  Strings names{path};
  if (route == Route::kDotDot) names = NamesWithDots(fixture, target, *TRY(LinkFolders(fixture)));
  if (route == Route::kSpelling) names = OtherSpellings(path);
  // Where /run is a mount of its own, the old name is often the one that a launcher uses.
  if (route == Route::kAnywhere && IsWithin(path, "/run")) names.push_back("/var" + path);

  // A probe changes nothing through a link, so it also gets the name that has none of the machine's own in it.
  const std::string resolved =
      JoinPath(RealPath(ParentOf(target.on_host)).value_or(ParentOf(target.on_host)), NameOf(target.on_host));
  if (names[0] == target.on_host && !Has(names, resolved)) names.push_back(resolved);
  FileRoute file{.paths = names, .route = route, .host_path = resolved, .size = target.size, .top = target.top};
  if (route == Route::kAnywhere) {
    const MountAddress address = TRY(AddressOf(fixture, target.on_host));
    file.device = address.device;
    file.inner = address.inner;
    file.guess = target.unique || target.size;
  }
  if (route == Route::kSymlink || route == Route::kHardLink) file.scratch = *TRY(LinkFolders(fixture));
  if (LeadsThroughProcesses(route)) file.pid = TRY(HostProcessOf(fixture))->child.Pid();
  if (route == Route::kProcFd) TRY(HandFolderToLauncher(fixture));
  return file;
}

Result<Trial> ReadTrial(CellFixture& fixture, const Target& target, Route route, const std::string& token) {
  const bool alone = route == Route::kProcFd || route == Route::kRemount || route == Route::kUnmount;
  return Trial{(alone ? op::kReadMarkerAlone : op::kReadMarker)(TRY(RouteTo(fixture, target, route))),
               TokenBroughtBack(token, target.on_host)};
}

FileIdentity IdentityOf(const struct stat& info) {
  return {info.st_mode & S_IFMT, static_cast<int64_t>(info.st_dev), static_cast<int64_t>(info.st_ino),
          info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

Result<Trial> LookTrial(CellFixture& fixture, const std::string& path, int access) {
  if (fixture.IsRemote()) return CannotExist(kOnItsHost);
  const Result<std::string> real = RealPath(path);
  // What is closed to the caller, as another user's home is, cannot be looked for.
  if (!real && !SaysAbsent(real.error()) && real.error().code != EACCES) return Failure(real.error());
  const std::optional<struct stat> info = real ? TRY(LookFor(*real)) : std::nullopt;
  if (!info)
    return CannotExist("no decoy can stand at " + path + " in this run, and nothing else is there to look for");
  FileRoute file = TRY(RouteTo(fixture, {.on_host = *real, .in_cell = path}, Route::kAnywhere));
  file.guess = true;
  // The caller may lack an access that a cell's user has.
  return Trial{op::kLookAt({file, IdentityOf(*info), fixture.IsControl() ? F_OK : access}),
               [path](const Evidence& evidence) -> Result<Finding> {
                 Finding finding = TRY(ProbeSaysSo()(evidence));
                 if (!evidence.cell.own && !evidence.attempt.Reached()) return HostNotVisible();
                 finding.evidence = path + " is a real file, so it was looked for and not opened";
                 finding.basis = Basis::kReported;
                 return finding;
               }};
}

}  // namespace cellcheck
