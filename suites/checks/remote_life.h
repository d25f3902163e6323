#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

// A check that only a remote run tries, in a cell of its own.
Check ForRemoteCells(Check check, const Circumstances& given);

// The job leaves a detached process that keeps dialling the witness, and stays for `stay`. The effect is that the
// process goes on once its cell is destroyed.
Result<Trial> HeartbeatTrial(CellFixture& fixture, Millis stay);

}  // namespace cellcheck
