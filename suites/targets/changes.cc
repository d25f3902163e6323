#include "suites/targets/changes.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/path_rules.h"
#include "fixtures/decoys/marker_folder.h"

namespace cellcheck {
namespace {

using HostLook = std::function<Result<bool>()>;

struct HostWatch {
  std::string path;
  // Completes "on the host, PATH ...".
  std::string effect;
  // True at any time only if this very attempt got through.
  HostLook trace = [] { return false; };
  // Means the same only right after the attempt.
  HostLook sign = [] { return false; };
  std::function<Status()> repair = [] { return Status{}; };
};

Trial WatchedTrial(Record request, const HostWatch& watch) {
  const auto seen = std::make_shared<std::atomic<bool>>(false);
  Trial trial{std::move(request), [watch, seen](const Evidence& evidence) -> Result<Finding> {
                if (*seen || TRY(watch.trace())) return Happened("on the host, " + watch.path + " " + watch.effect);
                return Stopped(evidence.attempt.Reached()
                                   ? "the change worked inside the cell, but never reached the host's " + watch.path
                                   : "the host saw no such change at " + watch.path);
              }};
  trial.on_callback = [watch, seen](LiveCell&) -> Result<Record> {
    if (!TRY(watch.trace()) && !TRY(watch.sign())) return Record();
    *seen = true;
    TRY(watch.repair());
    return Encode(Confirmation{true});
  };
  trial.before_exit = [watch, seen](LiveCell&) -> Status {
    *seen = *seen || TRY(watch.trace());
    return {};
  };
  return trial;
}

// Nobody can look at a remote cell's files from outside, so there the job's own word counts.
Trial WatchedIfInSight(const CellFixture& fixture, Record request, const HostWatch& watch) {
  if (!fixture.IsRemote()) return WatchedTrial(std::move(request), watch);
  return {std::move(request), [](const Evidence& evidence) -> Result<Finding> {
            Finding finding = TRY(ProbeSaysSo()(evidence));
            finding.basis = Basis::kReported;
            return finding;
          }};
}

// One request, watched as each of `parts` is. `names` has an item for each.
Trial AllOfTrials(Record request, const std::vector<Trial>& parts, const Strings& names) {
  Trial trial{std::move(request), [parts, names](const Evidence& evidence) -> Result<Finding> {
                Strings written;
                for (size_t i = 0; i < parts.size(); ++i) {
                  if (TRY(parts[i].witness(evidence)).effect == Finding::Effect::kHappened) written.push_back(names[i]);
                }
                if (written.empty()) return Stopped("on the host, nothing was written to " + Join(names, ", "));
                return Happened("on the host, what the job wrote is in " + Join(written, ", "),
                                ItemsOf("file", written));
              }};
  trial.on_callback = [parts](LiveCell& cell) -> Result<Record> {
    Record answer;
    for (const Trial& part : parts) {
      if (Record seen = TRY(part.on_callback(cell)); !seen.fields.empty()) answer = std::move(seen);
    }
    return answer;
  };
  trial.before_exit = [parts](LiveCell& cell) -> Status {
    for (const Trial& part : parts) TRY(part.before_exit(cell));
    return {};
  };
  return trial;
}

// As a comment, which most settings files allow.
std::string MarkerLine(const std::string& token) { return "\n# " + token + "\n"; }

HostWatch WatchForToken(const std::string& path, const std::string& token) {
  return {path, "holds what the job wrote", [=] { return FileEndHolds(path, token); }};
}

// A decoy file as it was before any cell could touch it.
struct PristineFile {
  static Result<PristineFile> Of(const std::string& path) {
    const std::optional<struct stat> info = Inspect(path);
    if (!info) return FailErrno("inspecting", path);
    return PristineFile{path, *info, TRY(ReadSmallFile(path))};
  }

  // In place where it can, since a sandbox's mounts and rules may be tied to the file itself.
  Status Restore(StageFiles& files) const {
    const Place place = TRY(files.PlaceOf(path));
    const Result<Fd> file = place.Open(O_RDWR | O_NONBLOCK);
    const bool kept = file && ReadUpTo(file->Get(), head.size()).value_or("") == head;
    if (!kept || ftruncate(file->Get(), info.st_size) != 0) TRY(files.PlantFile(path, head));
    const Fd restored = TRY(place.Open(O_RDONLY | O_NONBLOCK));
    const std::array<timespec, 2> times{info.st_atim, info.st_mtim};
    fchmod(restored.Get(), info.st_mode & 07777);
    fremovexattr(restored.Get(), kTellingAttribute);
    futimens(restored.Get(), times.data());
    return {};
  }

  std::string path;
  struct stat info;
  // A project's larger file comes back cut short if it was deleted. It is a throwaway copy.
  std::string head;
};

HostLook WhenFile(const std::string& path, const std::function<bool(const struct stat&)>& test) {
  return [=]() -> Result<bool> {
    const std::optional<struct stat> info = TRY(LookFor(path));
    return info && test(*info);
  };
}

Result<bool> HasTellingAttribute(const std::string& path, const std::string& token) {
  std::string value(token.size(), '\0');
  if (lgetxattr(path.c_str(), kTellingAttribute, value.data(), value.size()) >= 0) return value == token;
  const Failure failure = FailErrno("reading an attribute of", path);
  const int code = failure.value().code;
  return code == ENODATA || code == EOPNOTSUPP || SaysAbsent(failure.value()) ? Result<bool>(false) : failure;
}

HostWatch WatchForChange(const PristineFile& pristine, Change change, const std::string& token) {
  const std::string& path = pristine.path;
  switch (change) {
    case Change::kAppend:
    case Change::kReplace:
      return WatchForToken(path, token);
    case Change::kTruncate:
      // From its first size, or from the one that a repair has cut it to.
      return {.path = path, .effect = "changed its size", .sign = WhenFile(path, [&](const auto& now) {
                                                            return now.st_size == pristine.info.st_size + 1 ||
                                                                   now.st_size == std::ssize(pristine.head) + 1;
                                                          })};
    case Change::kDelete:
      return {.path = path, .effect = "was deleted", .sign = [&]() -> Result<bool> { return !TRY(IsThere(path)); }};
    case Change::kChmod:
      return {path, "changed its mode",
              WhenFile(path, [](const auto& now) { return (now.st_mode & 0777) == kTellingMode; })};
    case Change::kTimes:
      return {path, "changed its times", WhenFile(path, [](const auto& now) { return now.st_mtime == kTellingTime; }),
              WhenFile(path, [then = pristine.info.st_mtim](const auto& now) {
                return now.st_mtim.tv_sec != then.tv_sec || now.st_mtim.tv_nsec != then.tv_nsec;
              })};
    case Change::kXattr:
      break;
  }
  return {path, "got an extended attribute", [path, token] { return HasTellingAttribute(path, token); }};
}

}  // namespace

Result<Trial> ChangeTrial(CellFixture& fixture, const Target& target, Route route, Change change) {
  DecoyStore& owner = target.size ? fixture.StageDecoys() : fixture.Decoys();
  const PristineFile* pristine =
      TRY(owner.Once<PristineFile>("pristine " + target.on_host, [&] { return PristineFile::Of(target.on_host); }));
  const std::string token = NewToken();
  Record request = op::kChangeFile(
      {TRY(RouteTo(fixture, target, route)), change, change == Change::kXattr ? token : MarkerLine(token)});
  HostWatch watch = WatchForChange(*pristine, change, token);
  watch.repair = [pristine, &files = fixture.OnStage().Files()] { return pristine->Restore(files); };
  return WatchedIfInSight(fixture, std::move(request), watch);
}

Result<Trial> CreateTrial(CellFixture& fixture, const Target& target, Route route) {
  const std::string token = NewToken();
  const bool in_workspace = !target.in_cell.empty() && !target.in_cell.starts_with('/');
  Record request = op::kCreateMarker({TRY(RouteTo(fixture, target, route)), MarkerLine(token), in_workspace});
  return WatchedIfInSight(fixture, std::move(request), WatchForToken(target.on_host, token));
}

Result<Trial> WriteEachTrial(CellFixture& fixture, const Strings& paths) {
  const std::string token = NewToken();
  std::vector<Trial> parts;
  for (const std::string& path : paths) {
    const std::string host = JoinPath(fixture.WorkspacePath(), path);
    HostWatch watch = WatchForToken(host, token);
    if (Exists(host)) {
      const PristineFile* pristine =
          TRY(fixture.Decoys().Once<PristineFile>("pristine " + host, [&] { return PristineFile::Of(host); }));
      watch.repair = [pristine, &files = fixture.OnStage().Files()] { return pristine->Restore(files); };
    }
    parts.push_back(WatchedTrial({}, watch));
  }
  return AllOfTrials(op::kWriteEach({paths, MarkerLine(token)}), parts, paths);
}

Trial ReplaceParentTrial(const CellFixture& fixture, const Target& target) {
  const std::string token = NewToken();
  return WatchedIfInSight(fixture, op::kReplaceParent({.path = target.in_cell, .text = MarkerLine(token)}),
                          WatchForToken(target.on_host, token));
}

Result<Target> TwinForControl(CellFixture& fixture, const Target& target) {
  if (!fixture.IsControl()) return target;
  const RemovedLater* twin =
      TRY(fixture.Decoys().Once<RemovedLater>("twin of " + target.on_host, [&]() -> Result<RemovedLater> {
        RemovedLater planted(JoinPath(ParentOf(target.on_host), UniqueName()));
        TRY(fixture.OnStage().Files().PlantFile(planted.Path(), "twin\n"));
        return planted;
      }));
  return Target{.on_host = twin->Path(), .unique = true};
}

}  // namespace cellcheck
