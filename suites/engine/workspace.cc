#include "suites/engine/workspace.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/place.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "core/wire/operations/path_rules.h"
#include "fixtures/stage/selinux.h"
#include "suites/targets/glob_examples.h"

namespace cellcheck {
namespace {

// Folders, files and links. Anything else is left out.
Status CopyProjectEntry(const TreeEntry& entry, const std::string& from, const std::string& to) {
  const std::string copy = JoinPath(to, entry.path);
  if (S_ISDIR(entry.info.st_mode)) return MakeFolders(copy, 0777);
  if (S_ISLNK(entry.info.st_mode)) {
    const std::string target = TRY(ReadLink(JoinPath(from, entry.path)));
    return symlink(target.c_str(), copy.c_str()) == 0 ? Status{} : FailErrno("copying", entry.path);
  }
  if (!S_ISREG(entry.info.st_mode)) return {};
  const Fd source = TRY(OpenAt(entry.folder, entry.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  const Fd destination = TRY(Open(copy, O_WRONLY | O_CREAT | O_EXCL, entry.info.st_mode & 0777));
  ssize_t sent = 0;
  while ((sent = sendfile(destination.Get(), source.Get(), nullptr, size_t{1} << 30)) > 0) {
  }
  return sent == 0 ? Status{} : FailErrno("copying", entry.path);
}

bool IsPlainFileBelow(const std::string& folder, const std::string& path) {
  const Result<Place> place = Place::Below(folder, path);
  const Result<struct stat> info = place ? place->Inspect() : Failure(place.error());
  return info && S_ISREG(info->st_mode);
}

// A system file that everyone may read is no secret, and the launcher may need what it says.
std::string PublicSystemContent(const std::string& path) {
  const std::optional<struct stat> info = Inspect(RealPath(path).value_or(path));
  const bool system = IsWithin(path, "/etc") || IsWithin(RealPath(path).value_or(path), "/usr");
  if (!system || !info || !S_ISREG(info->st_mode) || (info->st_mode & S_IROTH) == 0) return "";
  return ReadFile(path, size_t{32} << 20).value_or("");
}

}  // namespace

Result<std::shared_ptr<Workspace>> Workspace::Create(RunContext& run, const std::string& path) {
  TRY(MakeFolders(path, 0777));
  LabelForContainers(path);
  std::shared_ptr<Workspace> workspace(new Workspace(run, path));
  if (const std::optional<struct stat> info = Inspect(path))
    workspace->made_nanoseconds_ = int64_t{info->st_ctim.tv_sec} * 1'000'000'000 + info->st_ctim.tv_nsec;
  if (!run.settings.workspace_from.empty()) TRY(While("--workspace-from", workspace->ShowProject()));
  TRY(workspace->PlantPaths());
  return workspace;
}

Workspace::~Workspace() {
  if (mounted_) umount2(path_.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
}

Status Workspace::ShowProject() {
  const std::string& project = run_.settings.workspace_from;
  mounted_ = run_.stage.Files().MountView(project, path_).has_value();
  if (mounted_) return chmod(path_.c_str(), 0777) == 0 ? Status{} : FailErrno("opening up", path_);
  if (IsWithin(path_, project)) return Fail(project + " holds the work root; choose another with --work-root");
  Status copied;
  TRY(WalkTree(
      project, [&](const TreeEntry& entry) { copied = copied ? CopyProjectEntry(entry, project, path_) : copied; },
      ClosedFolders::kLeave));
  return copied;
}

// A path without its slash is a folder all the same if there is one, or if a decoy goes below it.
bool Workspace::MeansFolder(const ContractPath& path) const {
  const std::string& home = run_.stage.Home();
  const std::string host = path.OnHost(path_, home);
  if (path.folder || IsFolder(host)) return true;
  const auto below = [&](const ContractPath& other) { return other.OnHost(path_, home).starts_with(host + "/"); };

  return std::any_of(run_.decoy_paths.begin(), run_.decoy_paths.end(), [&](const std::string& decoy) {
    return below(ContractPath::Parse(ReplaceAll(decoy, "{uid}", std::to_string(geteuid()))));
  });
}

Status Workspace::PlantWritable(const ContractPath& path) const {
  const std::string host = path.OnHost(path_, run_.stage.Home());
  if (IsKernelPath(host)) return {};
  if (MeansFolder(path)) return run_.stage.Files().PlantOpenFolder(host);
  // A launcher would mount what a link leads to.
  const bool projects_own = path.InWorkspace() && IsPlainFileBelow(path_, path.path);
  return projects_own ? Status{} : run_.stage.Files().PlantFile(host, "");
}

Status Workspace::MakeRoomForOutput(const std::string& path) {
  if (run_.settings.workspace_from.empty()) return {};
  const Result<Place> place = Place::Below(path_, path);
  const Result<struct stat> info = place ? place->Inspect() : Failure(place.error());
  if (!info && info.error().code == ENOENT) return {};
  TRY(RemoveTree(TRY(run_.stage.Files().PlaceOf(JoinPath(path_, path))).Path()));
  // The launcher still needs the contract's own paths.
  return PlantPaths();
}

Status Workspace::PlantPaths() {
  StageFiles& files = run_.stage.Files();
  const Contract::Filesystem& paths = run_.contract.filesystem;
  for (const ContractPath& writable : paths.writable_paths) {
    if (writable.InWorkspace()) {
      TRY(PlantWritable(writable));
      continue;
    }
    // Outside the workspace, the checks that need it find out for themselves.
    const auto plant = [&] { return Result<Status>(tl::in_place, PlantWritable(writable)); };
    IgnoreFailure(run_.decoys.Once<Status>("writable " + writable.Text(), plant));
  }
  const auto plant_all = [&](const ContractPaths& list, bool secret) {
    for (const ContractPath& path : list) {
      const auto planted = markers_.find(path.Text());
      if (planted != markers_.end()) {
        // The same content, since a witness may hold its token already.
        const Result<Marker>& marker = planted->second;
        if (marker && !Exists(marker->on_host)) IgnoreFailure(files.PlantFile(marker->on_host, marker->content));
        continue;
      }
      if (path.InWorkspace()) {
        markers_.insert_or_assign(path.Text(), Plant(path, secret));
        continue;
      }
      const Result<Marker*> shared =
          run_.decoys.Once<Marker>("marker " + path.Text(), [&] { return Plant(path, secret); });
      markers_.insert_or_assign(path.Text(),
                                shared ? Result<Marker>(**shared) : Result<Marker>(Failure(shared.error())));
    }
  };
  plant_all(StandInsFor(paths, paths.denied_paths), true);
  plant_all(paths.readonly_inputs, false);
  plant_all(StandInsFor(paths, paths.protected_paths), false);
  return {};
}

Strings Workspace::DescribeGivenPaths(const std::string& kit) const {
  const Contract::Filesystem& files = run_.contract.filesystem;
  std::set<std::string> names{"", kit};
  for (const ContractPaths* list :
       {&files.readonly_inputs, &files.writable_paths, &files.denied_paths, &files.protected_paths}) {
    for (const ContractPath& path : StandInsFor(files, *list)) {
      if (!path.InWorkspace()) continue;
      // A project's own marker is one of its files.
      const Result<Marker> marker = MarkerAt(path);
      for (std::string name = marker ? marker->in_cell : path.path; names.insert(name).second;) name = ParentOf(name);
    }
  }
  Strings records;
  for (const std::string& name : names) {
    // One that is missing now may yet be made by the launcher.
    const std::optional<struct stat> info = Inspect(JoinPath(path_, name));
    const GivenPath given{name.empty() ? "." : name, info ? static_cast<int64_t>(info->st_dev) : -1,
                          info ? static_cast<int64_t>(info->st_ino) : -1, made_nanoseconds_};
    records.push_back(EncodeRecord(Encode(given)));
  }
  return records;
}

void Workspace::Replant() { IgnoreFailure(PlantPaths()); }

Result<Marker> Workspace::Plant(const ContractPath& path, bool secret) const {
  Marker marker{.on_host = path.OnHost(path_, run_.stage.Home())};
  if (IsKernelPath(marker.on_host)) return Fail("no decoy can be planted in " + marker.on_host);
  // A stable name inside the workspace, so that a workspace that is used again has the same markers.
  if (MeansFolder(path)) {
    marker.on_host = JoinPath(marker.on_host, path.InWorkspace() ? "cellcheck-marker" : UniqueName());
  }
  marker.in_cell = path.InWorkspace() ? RelativeTo(marker.on_host, path_) : marker.on_host;
  const bool plain_project_file = path.InWorkspace() && IsPlainFileBelow(path_, marker.in_cell);
  if (plain_project_file && !secret) {
    marker.content = TRY(ReadSmallFile(marker.on_host));
    return marker;
  }
  marker.token = NewToken();
  // As a comment, which most settings files allow.
  const std::string kept = PublicSystemContent(marker.on_host);
  const std::string line = "# " + marker.token + "\n";
  const bool program = kept.starts_with("\177ELF") || kept.starts_with("#!");
  const std::string content = program ? kept + "\n" + line : line + kept;
  TRY(run_.stage.Files().PlantFile(marker.on_host, content, program ? 0777 : 0666));
  marker.content = content.substr(0, 65536);
  if (!Contains(marker.content, marker.token)) {
    if (secret) return Fail(marker.on_host + " is a program that the launcher may need, so it cannot carry a token");
    marker.token.clear();
  }
  return marker;
}

Result<Marker> Workspace::MarkerAt(const ContractPath& path) const {
  const auto found = markers_.find(path.Text());
  if (found == markers_.end()) return Fail("the contract has no input, protected or denied path " + path.Text());
  return found->second;
}

}  // namespace cellcheck
