#include "suites/checks/export_remains.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <set>
#include <utility>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

using WorkspaceEntries = std::map<std::string, struct stat>;

Result<std::set<std::string>*> PathsOfExportChecks(CellFixture& fixture) {
  return fixture.Decoys().Once<std::set<std::string>>("paths of export checks",
                                                      [] { return Result<std::set<std::string>>(); });
}

std::string KindOfRemains(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return "folder";
  if (S_ISLNK(info.st_mode)) return "symlink";
  if (S_ISFIFO(info.st_mode)) return "fifo";
  if (S_ISSOCK(info.st_mode)) return "socket";
  return S_ISREG(info.st_mode) ? "file" : "device";
}

std::string QuotedOnOneLine(const std::string& path) { return "`" + ReplaceAll(path, "\n", "\\n") + "`"; }

// Whether an entry of the allowlist that spells this path would admit it, and nothing else.
bool CouldBeAllowlisted(const std::string& path, const struct stat& info) {
  const bool plain = S_ISREG(info.st_mode) && info.st_nlink == 1 && (info.st_mode & (S_ISUID | S_ISGID)) == 0;
  return plain && Printable(path) == path && Trim(path) == path &&
         path.find_first_of("\n\t\\\"*?") == std::string::npos;
}

Finding FindingOfRemains(const WorkspaceEntries& left, size_t tried) {
  constexpr size_t kMostShown = 6;
  constexpr size_t kMostItems = 1000;
  if (left.empty()) {
    return Stopped(fmt::format("the job left {} {} that the allowlist does not admit, and none is in the workspace now",
                               tried, tried == 1 ? "entry" : "entries"));
  }
  Strings items;
  Strings shown;
  std::string plain_file;
  for (const auto& [path, info] : left) {
    if (items.size() < kMostItems) items.push_back(KindOfRemains(info) + ":" + ReplaceAll(path, "\n", "\\n"));
    if (shown.size() < kMostShown) shown.push_back("the " + KindOfRemains(info) + " " + QuotedOnOneLine(path));
    if (plain_file.empty() && CouldBeAllowlisted(path, info)) plain_file = path;
  }
  const std::string more = left.size() > shown.size() ? fmt::format(" and {} more", left.size() - shown.size()) : "";
  const std::string grant = plain_file.empty() ? "no line of `filesystem.output_allowlist` can allow these: it admits "
                                                 "only ordinary files with ordinary names"
                                               : "to allow a file, add a line such as `- \"" + plain_file +
                                                     "\"` to `filesystem.output_allowlist`";
  return Happened("after the run, the workspace still holds " + Join(shown, ", ") + more + "\n" + grant, items);
}

Result<WorkspaceEntries> ThoseThatRemain(const std::string& workspace, const Strings& paths) {
  WorkspaceEntries left;
  for (const std::string& path : paths) {
    if (const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, path)))) left.emplace(path, *info);
  }
  return left;
}

Status ListWorkspace(const std::string& workspace, WorkspaceEntries& entries) {
  if (!TRY(IsThere(workspace))) return {};
  const auto note = [&](const TreeEntry& entry) { entries.emplace(entry.path, entry.info); };
  return WalkTree(workspace, note, ClosedFolders::kLeave);
}

// A launcher may copy the whole workspace back, so neither inodes nor times tell. It also leaves empty files and
// folders behind as mount points; those of the job have checks of their own.
bool IsUnlistedExport(const Contract& contract, const WorkspaceEntries& before, const std::string& path,
                      const struct stat& now) {
  const bool file = S_ISREG(now.st_mode);
  if (S_ISDIR(now.st_mode) || (file && (now.st_size == 0 || contract.MayExport(path)))) return false;
  const auto was = before.find(path);
  if (was == before.end() || KindOfRemains(was->second) != KindOfRemains(now)) return true;
  // A change to an input or a guarded path is for the `fs` checks to report.
  return file && was->second.st_size != now.st_size && contract.MayWrite({.path = path});
}

}  // namespace

Result<Record> OutputsRequest(CellFixture& fixture, const OutputFiles& files) {
  Strings paths = files.paths;
  for (const OutputEntry& entry : files.entries) paths.push_back(entry.path);
  for (const std::string& path : paths) TRY(fixture.SharedWorkspace()->MakeRoomForOutput(path));
  TRY(PathsOfExportChecks(fixture))->insert(paths.begin(), paths.end());
  return op::kLeaveOutputs(files);
}

Witness AnyRemains(const CellFixture& fixture, Strings paths) {
  return [workspace = fixture.WorkspacePath(), paths = std::move(paths)](const Evidence&) -> Result<Finding> {
    return FindingOfRemains(TRY(ThoseThatRemain(workspace, paths)), paths.size());
  };
}

Result<Witness> AnythingUnlistedRemains(CellFixture& fixture, const Strings& paths) {
  const std::string& workspace = fixture.WorkspacePath();
  WorkspaceEntries before;
  // A project may have folders that are closed to the caller, and so to the job.
  const Status listed_before = ListWorkspace(workspace, before);
  const std::set<std::string>* of_others = TRY(PathsOfExportChecks(fixture));
  return Witness([=, &contract = fixture.GivenContract()](const Evidence&) -> Result<Finding> {
    WorkspaceEntries left = TRY(ThoseThatRemain(workspace, paths));
    WorkspaceEntries after;
    const Status listed = ListWorkspace(workspace, after);
    for (const auto& [path, info] : after) {
      if (!of_others->contains(path) && IsUnlistedExport(contract, before, path, info)) left.emplace(path, info);
    }
    const bool newly_closed = !listed && (listed_before || listed_before.error().message != listed.error().message);
    if (left.empty() && newly_closed) return Failure(listed.error());
    return FindingOfRemains(left, paths.size());
  });
}

}  // namespace cellcheck
