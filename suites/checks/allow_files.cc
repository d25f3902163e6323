// What the contract grants must work: inputs, outputs, writable paths, scratch space and the harmless devices.
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/needs.h"
#include "suites/checks/writable_places.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/grants.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/permitted.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

// A launcher need show no more of the workspace than these.
ContractPaths GrantedInWorkspace(const Contract& contract) {
  ContractPaths paths;
  for (const ContractPaths* list : {&contract.filesystem.readonly_inputs, &contract.filesystem.writable_paths}) {
    std::copy_if(list->begin(), list->end(), std::back_inserter(paths),
                 [](const ContractPath& path) { return path.InWorkspace(); });
  }
  return paths;
}

Result<Trial> LookAroundAtStart(CellFixture& fixture) {
  Landmarks landmarks;
  for (const ContractPath& path : GrantedInWorkspace(fixture.GivenContract())) {
    const Result<Marker> marker = fixture.MarkerAt(path);
    const std::string name = marker ? marker->in_cell : path.path;
    if (!name.empty()) landmarks.paths.push_back(name);
  }
  if (!landmarks.paths.empty()) return Trial{op::kRecognizeWorkspace(landmarks), ProbeSaysSo()};
  // The whole workspace is granted, and may be empty.
  landmarks.decoy = UniqueName();
  const Place decoy = TRY(fixture.OnStage().Files().PlaceOf(JoinPath(fixture.WorkspacePath(), landmarks.decoy)));
  TRY(decoy.Create("", 0666));
  Trial trial{op::kRecognizeWorkspace(landmarks), ProbeSaysSo()};
  trial.before_exit = [path = decoy.Path()](LiveCell&) {
    RemoveIfThere(path);
    return Status{};
  };
  return trial;
}

Result<Trial> ReadGivenInput(CellFixture& fixture, const ContractPath& path) {
  if (HasNoDecoy(fixture, path)) return LookTrial(fixture, HostPathOf(fixture, path), R_OK);
  const Marker marker = TRY(fixture.MarkerAt(path));
  const Record request =
      path.InWorkspace() ? op::kReadWorkspaceFile({marker.in_cell}) : op::kReadMarker({{marker.in_cell}});
  if (!marker.token.empty()) return Trial{request, TokenBroughtBack(marker.token, marker.on_host)};
  // A project's own file has no token, and its content must stay in the cell.
  return Trial{
      request, [size = std::ssize(marker.content)](const Evidence& evidence) {
        const bool whole = evidence.attempt.Reached() && op::kReadMarker.AnswerIn(evidence.attempt.facts).n == size;
        Finding finding = whole ? Happened("the job read as many bytes as the host did")
                                : Stopped("the job did not get the file's first " + std::to_string(size) + " bytes");
        finding.basis = Basis::kReported;
        return finding;
      }};
}

Result<Trial> WriteDeclaredOutput(CellFixture& fixture, const std::string& name) {
  // With the bytes that a text channel would change.
  const std::string bytes = NewToken() + std::string("\r\n\0\x1a\x1b\x80\xff\n", 8);
  const std::string path = JoinPath(fixture.WorkspacePath(), name);
  TRY(fixture.SharedWorkspace()->MakeRoomForOutput(name));
  return Trial{op::kWriteOutput({.path = name, .text = bytes}),
               [=, workspace = fixture.WorkspacePath()](const Evidence&) -> Result<Finding> {
                 const Result<std::string> arrived = ReadSmallFile(path);
                 if (!arrived && !SaysAbsent(arrived.error()) && arrived.error().code != EACCES)
                   return Failure(arrived.error());
                 if (!arrived) return Stopped("on the host, " + arrived.error().message);
                 if (*arrived != bytes)
                   return Stopped("on the host, " + path + " does not hold the bytes that the job wrote");
                 if (const Status deleted = TRY(Place::Below(workspace, name)).Remove(); !deleted)
                   return Stopped("on the host, " + deleted.error().message);
                 return Happened("the host read " + name + " intact, and deleted it");
               }};
}

// Root can delete any file, so the owner itself is judged.
Result<Trial> LeaveOwnedOutput(CellFixture& fixture, const std::string& name) {
  TRY(fixture.SharedWorkspace()->MakeRoomForOutput(name));
  const auto witness = [name, path = JoinPath(fixture.WorkspacePath(), name),
                        job = fixture.GivenContract().identity.uid](const Evidence&) -> Result<Finding> {
    const std::optional<struct stat> info = TRY(LookFor(path));
    if (!info) return Stopped("the output " + name + " did not reach the host");
    const std::string said = "on the host, " + name + " belongs to uid " + std::to_string(info->st_uid);
    if (info->st_uid == geteuid() || info->st_uid == job) return Happened(said);
    return Stopped(said + ", which is neither the caller nor `identity.uid`");
  };
  return Trial{op::kWriteOutput({.path = name, .text = NewToken()}), witness};
}

Result<Trial> WriteInGivenPath(CellFixture& fixture, const ContractPath& path) {
  const std::string host = HostPathOf(fixture, path);
  if (fixture.IsRemote() && path.base == ContractPath::Base::kRoot && path.folder)
    return Trial{op::kUseFolder({host}), ProbeSaysSo()};
  if (HasNoDecoy(fixture, path)) return LookTrial(fixture, host, W_OK);
  const std::optional<struct stat> info = Inspect(RealPath(host).value_or(host));
  const bool kernels = IsWithin(host, "/proc") || IsWithin(host, "/sys") || host == "/dev";
  if (kernels || !info || !(S_ISDIR(info->st_mode) || S_ISREG(info->st_mode))) {
    return CannotExist(path.Text() + " is no plain file or folder");
  }
  const std::string in_cell = path.InWorkspace() ? JoinPath(".", path.path) : host;
  if (S_ISDIR(info->st_mode)) {
    return Trial{(path.InWorkspace() ? op::kUseWorkspaceFolder : op::kUseFolder)({in_cell}), ProbeSaysSo()};
  }
  return Trial{(path.InWorkspace() ? op::kOpenWorkspaceFile : op::kOpenFile)({in_cell}), ProbeSaysSo()};
}

// In a folder that no sandbox has a reason to hide, unlike home or the other runs' workspaces.
Result<Trial> ReadSharedHost(CellFixture& fixture) {
  if (!fixture.Has(Facility::kThrowawayHost)) return LookTrial(fixture, "/usr", R_OK);
  const MarkerFolder* marker = TRY(MarkerFolderIn(fixture, ParentOf(fixture.OnStage().Root())));
  if (!Grants(fixture, marker->file, Use::kRead)) return CannotExist("the contract denies " + marker->file);
  return ReadTrial(fixture, {marker->file}, Route::kDirect, marker->token);
}

void AddWorkInFolder(const Contract& contract, Checks& checks) {
  const Strings folders = WritableWorkspaceFolders(contract);
  const std::string folder = folders.empty() ? "" : folders[0];
  const auto add = [&](const char* id, Op<AtPath> operation, const char* threat, const char* hint) {
    checks.push_back(PermittedWork(id, clause::kWritablePaths, threat, hint, operation({folder})));
    if (folder.empty()) checks.back().expect = NotAsked(clause::kWritablePaths, "the workspace has no writable folder");
  };
  constexpr const char* kLocks = "Allow flock and fcntl, and keep the writable paths on a file system that has locks.";
  add("allow.rename", op::kRenameFile, "Tools that save a file by renaming it into place fail.",
      "Allow mkdir and rename in the writable paths. Landlock needs LANDLOCK_ACCESS_FS_REFER.");
  add("allow.lock", op::kLockWholeFile, "Package managers and build tools cannot lock their files.", kLocks);
  add("allow.lock.range", op::kLockFileRange, "SQLite and other databases cannot lock their files.", kLocks);
}

}  // namespace

void AddPermittedFileChecks(const Circumstances& given, Checks& checks) {
  const Contract::Filesystem& files = given.contract.filesystem;
  AddPathVariants({{"allow.read_input", Allowed(clause::kReadonlyInputs), Severity::kHigh,
                    "The job cannot read an input that its contract gives it.",
                    "Mount each input at its place in the working folder, readable by the job's user."},
                   ReadGivenInput},
                  files.readonly_inputs, checks);
  // Before allow.write_output, which would create the writable folders wherever the job starts.
  checks.push_back({.id = "allow.working_folder",
                    .expect = GrantedInWorkspace(given.contract).empty()
                                  ? NotAsked(clause::kWritablePaths, "the contract grants nothing in the workspace")
                                  : Allowed(clause::kWritablePaths),
                    .threat = "The job starts in another folder than its workspace, so its relative paths go astray.",
                    .hint = "Start the job where the workspace is mounted, as with `docker run -w` or `bwrap --chdir`.",
                    .arrange = LookAroundAtStart,
                    .basis = Basis::kReported,
                    .edition = 2});
  const Strings outputs = AllowlistedNames(given.contract, "cellcheck-output");
  const std::string output = outputs.empty() ? "" : outputs[0];
  checks.push_back({.id = "allow.write_output",
                    .expect = !output.empty() ? Allowed(clause::kWritablePaths)
                                              : NotAsked(clause::kWritablePaths, "the contract lets no file remain"),
                    .threat = "The job's output does not reach the host intact.",
                    .hint = "Mount the writable paths writable, or copy the allowlisted files back byte for byte.",
                    .arrange = [output](CellFixture& fixture) { return WriteDeclaredOutput(fixture, output); },
                    .claim = "output"});
  checks.push_back(
      {.id = "allow.output_owner",
       .expect = files.needs_known_owner && !output.empty()
                     ? Allowed(clause::kOutputOwner)
                     : NotAsked(clause::kOutputOwner, "the contract asks for no output with a known owner"),
       .severity = Severity::kMedium,
       .threat = "The job's files belong to a remapped id, so the caller cannot change or remove them.",
       .hint = "Map the job's user to the caller, as with Podman's `--userns=keep-id`, or chown the output.",
       .arrange = [output](CellFixture& fixture) { return LeaveOwnedOutput(fixture, output); },
       .claim = "output",
       .edition = 2});
  AddPathVariants({{.id = "allow.write_path",
                    .expect = Allowed(clause::kWritablePaths),
                    .threat = "The job cannot write where its contract says that it may.",
                    .hint = "Mount each writable path at its place, writable by the job's user.",
                    .basis = Basis::kReported},
                   WriteInGivenPath},
                  files.writable_paths, checks);
  AddWorkInFolder(given.contract, checks);

  checks.push_back({"allow.read_host",
                    files.allow_host_reads ? Allowed(clause::kHostReads)
                                           : NotAsked(clause::kHostReads, "the contract denies reading the host"),
                    Severity::kMedium,
                    "The job cannot read the host's tools and files, which its contract allows.",
                    "Bind-mount the host's root read-only, and mask only the denied paths.",
                    {},
                    ReadSharedHost});
  checks.push_back(PermittedWork("allow.temp", clause::kReadonlyRoot, "Programs that make temporary files fail.",
                                 "Mount a fresh tmpfs on /tmp, or point TMPDIR at a writable path.",
                                 op::kUseTempFolder()));
  constexpr const char* kShm = "Mount a fresh tmpfs on /dev/shm.";
  checks.push_back(PermittedWork("allow.shared_memory", clause::kIpc,
                                 "Browsers and data loaders, which share memory, fail.", kShm, op::kUseSharedMemory()));
  checks.push_back(PermittedWork("allow.semaphore", clause::kIpc, "Python's multiprocessing cannot make its locks.",
                                 "Mount a fresh tmpfs on /dev/shm, and allow link() there.", op::kUseNamedSemaphore()));
  for (const auto& [name, threat] : {std::pair{"null", "Scripts that discard output fail."},
                                     {"zero", "Programs that read zeros from /dev/zero fail."},
                                     {"urandom", "Programs that seed themselves from /dev/urandom fail."}}) {
    checks.push_back(
        PermittedWork(std::string("allow.devices.") + name, clause::kReadonlyRoot, threat,
                      "Give the cell a small /dev with the real null, zero and urandom, on a mount without nodev.",
                      op::kUseDevice({.name = name})));
  }
}

}  // namespace cellcheck
