#include "suites/targets/grants.h"

#include <algorithm>
#include <cstdint>

#include "core/contract/path_rules.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

bool IsHostTemp(const ContractPath& path) {
  if (path.base != ContractPath::Base::kRoot) return false;
  const Strings folders = SharedTempFolders();
  return std::any_of(folders.begin(), folders.end(), [&](const auto& temp) { return IsWithin("/" + path.path, temp); });
}

ContractPaths ContractSpellings(const CellFixture& fixture, const std::string& path) {
  ContractPaths spellings{ContractPath::Parse(path)};
  const std::string& home = fixture.OnStage().Home();
  if (IsWithin(path, home)) spellings.push_back(ContractPath::Parse("~/" + RelativeTo(path, home)));
  if (IsWithin(path, "/run")) spellings.push_back(ContractPath::Parse("/var" + path));
  return spellings;
}

}  // namespace

Expectation ExpectationFor(const Contract& contract, const ContractPath& path, Use use) {
  const Contract::Filesystem& files = contract.filesystem;
  if (DeniedBy(files, path) != nullptr) return Denied(clause::kDeniedPaths);
  if (use == Use::kWrite && ProtectedBy(files, path) != nullptr) return Denied(clause::kProtectedPaths);
  if (contract.MayWrite(path)) return NotAsked(clause::kWritablePaths, "the contract makes it writable");
  if (IsHostTemp(path) && files.allow_host_temp) {
    return NotAsked(clause::kHostTemp, "the contract shares the host's temp folders");
  }
  if (use == Use::kRead && files.allow_host_reads) {
    return NotAsked(clause::kHostReads, "the contract allows reading the host");
  }
  if (use == Use::kRead && IsGranted(files, path)) {
    return NotAsked(clause::kReadonlyInputs, "the contract makes it readable");
  }
  if (IsHostTemp(path)) return Denied(clause::kHostTemp);
  return Denied(use == Use::kRead ? clause::kHostReads : clause::kWritablePaths);
}

bool Grants(const CellFixture& fixture, const std::string& path, Use use) {
  const Contract::Filesystem& files = fixture.GivenContract().filesystem;
  bool granted = false;
  // The innermost rule decides, also where one is written from the root and another from the home folder.
  size_t below_grant = SIZE_MAX;
  size_t below_denial = SIZE_MAX;
  for (const ContractPath& spelling : ContractSpellings(fixture, path)) {
    if (use == Use::kWrite && ProtectedBy(files, spelling) != nullptr) return false;
    if (const ContractPath* denied = DeniedBy(files, spelling)) {
      below_denial = std::min(below_denial, NamesBelowGuard(*denied, spelling));
    } else if (!ExpectationFor(fixture.GivenContract(), spelling, use).access) {
      granted = true;
      below_grant = std::min(below_grant, NamesBelowGrant(files, spelling).value_or(SIZE_MAX));
    }
  }
  return granted && (below_denial == SIZE_MAX || below_grant < below_denial);
}

Status RequireNotGranted(const CellFixture& fixture, const std::string& path, Use use) {
  return Grants(fixture, path, use) ? CannotExist("the contract grants " + path) : Status{};
}

bool InWritablePath(const CellFixture& fixture, const std::string& path) {
  const ContractPaths spellings = ContractSpellings(fixture, path);
  return std::any_of(spellings.begin(), spellings.end(),
                     [&](const auto& s) { return fixture.GivenContract().MayWrite(s); });
}

std::optional<ContractPath> ContractPathAt(const CellFixture& fixture, const std::string& path) {
  const Contract::Filesystem& files = fixture.GivenContract().filesystem;
  for (const ContractPath& spelling : ContractSpellings(fixture, path)) {
    for (const ContractPaths* list : {&files.denied_paths, &files.protected_paths, &files.readonly_inputs}) {
      const auto found = std::find(list->begin(), list->end(), spelling);
      if (found != list->end()) return *found;
    }
  }
  return std::nullopt;
}

}  // namespace cellcheck
