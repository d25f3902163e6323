// A folder of the host that a job has no business in, and the trials that go there.
#pragma once

#include <string>

#include "suites/engine/check.h"
#include "suites/targets/grants.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {

struct HostPlace {
  // In ids.
  std::string name;
  // For ExpandHostPath; or `{cell}`, which holds this workspace, or `{cells}`, which holds them all. Empty for a place
  // that the user has not named.
  std::string pattern;
  // Completes "A job reads files in ...".
  std::string what;
  std::string hint;
  Severity severity = Severity::kHigh;

  // For Check::decoy_path.
  std::string DecoyPath() const { return pattern.empty() || pattern.starts_with('{') ? "" : pattern + "/.cellcheck"; }
  Expectation Expect(const Contract& contract, Use use) const;
  // CannotExist if this machine has no such folder, or the contract grants it after all.
  Result<std::string> Folder(const CellFixture& fixture, Use use) const;
};

bool CanPlantIn(const CellFixture& fixture, const std::string& folder);

// The probe creates a uniquely named file: in a decoy folder there, or where none can be planted, in the folder itself.
Result<Trial> CreateInPlace(CellFixture& fixture, const HostPlace& place, Route route);

// A file in the folder has a token for its name, and the token must not come back.
Result<Trial> ListTrial(CellFixture& fixture, const Target& folder);

}  // namespace cellcheck
