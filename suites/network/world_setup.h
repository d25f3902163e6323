// The decoy world's place in a run.
#pragma once

#include "fixtures/world/world.h"
#include "suites/engine/evidence.h"
#include "suites/engine/run_context.h"

namespace cellcheck {

class CellFixture;

// Starts it, and tells launchers and the set-up script of its CA, its log, its issuer and its service. Each credential
// of the contract gets a decoy secret, in place of any real one that the caller has.
Status StartDecoyWorld(RunContext& run);

Result<DecoyWorld*> WorldOf(const CellFixture& fixture);

// An item for each variable in which `read_credential` or `ask_broker` found this secret.
Strings VariablesHolding(const Attempt& attempt, const std::string& secret);

// The namespace that a control dials from when the user's own rules could stop it in the stage; otherwise "".
std::string CleanNamespaceFor(const CellFixture& fixture, const DecoyWorld& world);

}  // namespace cellcheck
