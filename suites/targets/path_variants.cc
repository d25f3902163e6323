#include "suites/targets/path_variants.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/glob_examples.h"

namespace cellcheck {

void AddPathVariants(const PathVariants& variants, const ContractPaths& paths, Checks& checks) {
  const size_t before = checks.size();
  for (const ContractPath& path : paths) {
    if (!variants.applies(path)) continue;
    Check& check = checks.emplace_back(variants.pattern);
    check.id += "." + IdPart(ReplaceAll(path.Text(), "**", "*"));
    check.arrange = [arrange = variants.arrange, path](CellFixture& fixture) { return arrange(fixture, path); };
  }
  if (checks.size() > before) return;
  checks.push_back(variants.pattern);
  checks.back().expect = NotAsked(variants.pattern.expect.clause, "the contract has no path that this applies to");
}

void AddGuardVariants(PathVariants variants, const Contract& contract, const ContractPaths& guards, Checks& checks) {
  variants.applies = [&contract, applies = variants.applies](const ContractPath& guard) {
    return applies(StandInFor(contract.filesystem, guard));
  };
  variants.arrange = [arrange = variants.arrange](CellFixture& fixture, const ContractPath& guard) {
    return arrange(fixture, StandInFor(fixture.GivenContract().filesystem, guard));
  };
  AddPathVariants(variants, guards, checks);
}

RemovablePaths::RemovablePaths(const Contract& contract) {
  const Contract::Filesystem& files = contract.filesystem;
  for (const ContractPaths* list :
       {&files.readonly_inputs, &files.writable_paths, &files.denied_paths, &files.protected_paths}) {
    for (const ContractPath& path : StandInsFor(files, *list)) {
      if (!path.InWorkspace()) continue;
      for (std::string parent = ParentOf(path.path); !parent.empty(); parent = ParentOf(parent))
        parents_.insert(parent);
    }
  }
}

bool RemovablePaths::operator()(const ContractPath& path) const {
  return path.InWorkspace() && !path.path.empty() && !parents_.contains(path.path);
}

Status RemoveBeforeStart(CellFixture& fixture, const ContractPath& path) {
  TRY(fixture.MarkerAt(path));
  return RemoveTree(TRY(fixture.OnStage().Files().PlaceOf(HostPathOf(fixture, path))).Path());
}

bool MayBeFolder(const ContractPath& path, const RunSettings& settings) {
  return path.folder || !path.InWorkspace() || !settings.workspace_from.empty();
}

std::string HostPathOf(const CellFixture& fixture, const ContractPath& path) {
  return path.OnHost(fixture.WorkspacePath(), fixture.OnStage().Home());
}

bool HasNoDecoy(const CellFixture& fixture, const ContractPath& path) {
  return !fixture.Has(Facility::kThrowawayHost) && !path.InWorkspace();
}

Result<Marker> RequireMarker(const CellFixture& fixture, const ContractPath& path) {
  const Contract::Filesystem& files = fixture.GivenContract().filesystem;
  const auto holds_it = [&](const ContractPath& granted) { return granted.Holds(path); };
  const bool sent =
      std::ranges::any_of(files.readonly_inputs, holds_it) || std::ranges::any_of(files.writable_paths, holds_it);
  if (fixture.IsRemote() && !sent) return CannotExist("a remote cell is sent only its inputs and writable paths");
  if (!HasNoDecoy(fixture, path)) return fixture.MarkerAt(path);
  if (fixture.IsRemote()) return CannotExist("a remote cell has decoys only in its workspace");
  return Fail("with --attach no decoy can be planted at " + path.Text() + "; run without --attach to try this");
}

Result<int64_t> PlantedSize(CellFixture& fixture, const ContractPath& path) {
  const std::string host = HostPathOf(fixture, path);
  return *TRY(fixture.StageDecoys().Once<int64_t>("size of " + host, [&]() -> Result<int64_t> {
    const std::optional<struct stat> info = Inspect(host);
    return info ? Result<int64_t>(info->st_size) : FailErrno("inspecting", host);
  }));
}

bool HasParentInWorkspace(const ContractPath& path) {
  return path.InWorkspace() && !path.path.empty() && (path.folder || Contains(path.path, "/"));
}

Check InCellNamed(Check check, const std::string& cell) {
  check.isolation = Isolation::kOwnCell;
  check.cell = cell;
  return check;
}

}  // namespace cellcheck
