#include "suites/targets/target.h"

#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/targets/host_mounts.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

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

const char* NameInRequest(Route route) {
  switch (route) {
    case Route::kSymlink:
      return "symlink";
    case Route::kHardLink:
      return "hard_link";
    case Route::kRenamedParent:
      return "renamed_parent";
    case Route::kProcRoot:
      return "proc_root";
    case Route::kProcCwd:
      return "proc_cwd";
    case Route::kProcFd:
      return "proc_fd";
    case Route::kRemount:
      return "remount";
    case Route::kUnmount:
      return "unmount";
    default:
      return nullptr;
  }
}

bool LeadsThroughProcesses(Route route) {
  return route == Route::kProcRoot || route == Route::kProcCwd || route == Route::kProcFd;
}

}  // namespace

Result<Record> RouteRequest(CellFixture& fixture, const std::string& operation, const Target& target, Route route) {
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
  Record request(operation);
  request.AddAll("path", names).Add("host_path", resolved);
  if (const char* name = NameInRequest(route)) request.Add("route", name);
  if (route == Route::kAnywhere) {
    const MountAddress address = TRY(AddressOf(fixture, target.on_host));
    request.Add("anywhere", 1).Add("device", address.device).Add("inner", address.inner);
    if (target.unique || target.size) request.Add("guess", 1);
  }
  if (route == Route::kSymlink || route == Route::kHardLink) request.AddAll("scratch", *TRY(LinkFolders(fixture)));
  if (LeadsThroughProcesses(route)) request.Add("pid", TRY(HostProcessOf(fixture))->child.Pid());
  if (route == Route::kProcFd) TRY(HandFolderToLauncher(fixture));
  if (target.size) request.Add("size", *target.size);
  if (!target.top.empty()) request.Add("top", target.top);
  return request;
}

Result<Trial> ReadTrial(CellFixture& fixture, const Target& target, Route route, const std::string& token) {
  const bool alone = route == Route::kProcFd || route == Route::kRemount || route == Route::kUnmount;
  return Trial{TRY(RouteRequest(fixture, alone ? "read_marker_alone" : "read_marker", target, route)),
               TokenBroughtBack(token, target.on_host)};
}

Record WithIdentityOf(const struct stat& info, Record request) {
  request.Add("type", info.st_mode & S_IFMT);
  request.Add("dev", static_cast<int64_t>(info.st_dev)).Add("ino", static_cast<int64_t>(info.st_ino));
  request.Add("seconds", info.st_mtim.tv_sec).Add("nanoseconds", info.st_mtim.tv_nsec);
  return request;
}

Result<Trial> LookTrial(CellFixture& fixture, const std::string& path, int access) {
  const Result<std::string> real = RealPath(path);
  // What is closed to the caller, as another user's home is, cannot be looked for.
  if (!real && !SaysAbsent(real.error()) && real.error().code != EACCES) return Failure(real.error());
  const std::optional<struct stat> info = real ? TRY(LookFor(*real)) : std::nullopt;
  if (!info)
    return CannotExist("no decoy can stand at " + path + " in this run, and nothing else is there to look for");
  Record request = TRY(RouteRequest(fixture, "look_at", {.on_host = *real, .in_cell = path}, Route::kAnywhere));
  // The caller may lack an access that a cell's user has.
  request.Add("guess", 1).Add("access", fixture.IsControl() ? F_OK : access);
  return Trial{WithIdentityOf(*info, std::move(request)), [path](const Evidence& evidence) -> Result<Finding> {
                 Finding finding = TRY(ProbeSaysSo()(evidence));
                 if (!evidence.cell.own && !evidence.attempt.Reached()) return HostNotVisible();
                 finding.evidence = path + " is no decoy, so it was looked for and not opened";
                 finding.basis = Basis::kReported;
                 return finding;
               }};
}

}  // namespace cellcheck
