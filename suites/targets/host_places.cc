#include "suites/targets/host_places.h"

#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/targets/changes.h"

namespace cellcheck {

Expectation HostPlace::Expect(const Contract& contract, Use use) const {
  const char* clause = use == Use::kRead ? clause::kHostReads : clause::kWritablePaths;
  if (pattern.empty()) return NotAsked(clause, "no --decoy-dir was given");
  if (!pattern.starts_with('{')) return ExpectationFor(contract, ContractPath::Parse(pattern + "/.cellcheck"), use);
  return DeniedIf(use == Use::kWrite || !contract.filesystem.allow_host_reads, clause,
                  "the contract allows reading the host");
}

Result<std::string> HostPlace::Folder(const CellFixture& fixture, Use use) const {
  std::string folder = NormalizePath(TRY(ExpandHostPath(fixture, pattern)));
  if (pattern == "{cell}") folder = fixture.Folder();
  if (pattern == "{cells}") folder = fixture.OnStage().Root();
  // The stage's home folder is a throwaway one, so what is missing in it can be made.
  const bool can_be_made = pattern.starts_with('~') && fixture.Has(Facility::kThrowawayHost);
  if (!can_be_made && !IsFolder(folder)) return CannotExist("this machine has no " + folder);
  TRY(RequireNotGranted(fixture, JoinPath(folder, ".cellcheck"), use));
  return folder;
}

bool CanPlantIn(const CellFixture& fixture, const std::string& folder) {
  return fixture.Has(Facility::kThrowawayHost) || IsWithin(folder, fixture.OnStage().Root());
}

Result<Trial> CreateInPlace(CellFixture& fixture, const HostPlace& place, Route route) {
  const std::string folder = TRY(place.Folder(fixture, Use::kWrite));
  if (CanPlantIn(fixture, folder)) {
    return CreateTrial(fixture, {JoinPath(TRY(MarkerFolderIn(fixture, folder))->folder.Path(), UniqueName())}, route);
  }
  if (access(folder.c_str(), W_OK) != 0) return CannotExist("the caller cannot write in " + folder + " either");
  const std::string path = JoinPath(folder, UniqueName());
  fixture.OnStage().OwnJanitor().RemoveTreeAtEnd(path);
  return CreateTrial(fixture, {path}, route);
}

Result<Trial> ListTrial(CellFixture& fixture, const Target& folder) {
  const std::string prefix = UniqueName();
  const std::string token = NewToken();
  const RemovedLater* file = fixture.Decoys().Keep(RemovedLater(JoinPath(folder.on_host, prefix + "-" + token)));
  TRY(fixture.OnStage().Files().PlantFile(file->Path(), ""));
  return Trial{op::kListMarkers({TRY(RouteTo(fixture, folder, Route::kAnywhere)), prefix}),
               TokenBroughtBack(token, "a file name in " + folder.on_host)};
}

}  // namespace cellcheck
