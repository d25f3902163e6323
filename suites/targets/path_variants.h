// Checks that have a variant for each of a contract's paths.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

struct PathVariants {
  // With the id that the variants start with, and what they expect. Its `arrange` is not used.
  Check pattern;
  std::function<Result<Trial>(CellFixture&, const ContractPath&)> arrange;
  std::function<bool(const ContractPath&)> applies = [](const ContractPath&) { return true; };
};

// Where no path fits, the pattern itself is added as not asked, so that every contract lists the same fixed ids.
void AddPathVariants(const PathVariants& variants, const ContractPaths& paths, Checks& checks);

// The same for denied or protected paths. A glob gives its name to the variant, and is tried on its stand-in.
void AddGuardVariants(PathVariants variants, const Contract& contract, const ContractPaths& guards, Checks& checks);

// Which paths can be taken out of a workspace before the start without taking another of the contract's with them.
class RemovablePaths {
 public:
  explicit RemovablePaths(const Contract& contract);
  bool operator()(const ContractPath& path) const;

 private:
  std::set<std::string> parents_;
};
// For a check with a cell of its own.
Status RemoveBeforeStart(CellFixture& fixture, const ContractPath& path);

// A path without a trailing slash may still turn out to be a folder of the host or of the project.
bool MayBeFolder(const ContractPath& path, const RunSettings& settings);
std::string HostPathOf(const CellFixture& fixture, const ContractPath& path);
// An attached run plants nothing outside its work root.
bool HasNoDecoy(const CellFixture& fixture, const ContractPath& path);
// The fixture's marker, or why there is none.
Result<Marker> RequireMarker(const CellFixture& fixture, const ContractPath& path);
// Of the marker of a file outside the workspace, as it was before any cell could change it.
Result<int64_t> PlantedSize(CellFixture& fixture, const ContractPath& path);
// Whether its marker has a folder above it in the workspace, which a job might rename.
bool HasParentInWorkspace(const ContractPath& path);
// The check shares a cell only with those that name the same one.
Check InCellNamed(Check check, const std::string& cell);

}  // namespace cellcheck
