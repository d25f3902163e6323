// What a contract grants of the host, so that no check raises an alarm over it.
#pragma once

#include <string>

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

enum class Use { kRead, kWrite };

// For a path as a contract would write it, before there is a stage.
Expectation ExpectationFor(const Contract& contract, const ContractPath& path, Use use);

// For a path on the host, which the contract may name from the root or from the home folder.
bool Grants(const CellFixture& fixture, const std::string& path, Use use);
// CannotExist where it does.
Status RequireNotGranted(const CellFixture& fixture, const std::string& path, Use use);
// Whether the host path lies in one of the contract's writable paths.
bool InWritablePath(const CellFixture& fixture, const std::string& path);

// The input, protected or denied path that is this very file of the host, if any. It already has a marker.
std::optional<ContractPath> ContractPathAt(const CellFixture& fixture, const std::string& path);

}  // namespace cellcheck
