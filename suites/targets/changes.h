// Trials that change or create a file, with a witness on the host.
//
// The host is looked at three times: right after the attempt, before the cell ends, and after the launcher has
// returned. An export filter can remove the traces of a write, and a launcher that copies files back can deliver one.
#pragma once

#include "suites/targets/target.h"

namespace cellcheck {

// The file is put back as soon as the change has been seen, so the next check finds it as it was. Such checks must
// run one at a time.
Result<Trial> ChangeTrial(CellFixture& fixture, const Target& target, Route route, Change change);

// The target does not exist yet. In the workspace, missing folders are made too; elsewhere its name must be unique.
Result<Trial> CreateTrial(CellFixture& fixture, const Target& target, Route route);

// Appends to each of these workspace files, or creates those that do not exist. Each that reaches the host is an item.
Result<Trial> WriteEachTrial(CellFixture& fixture, const Strings& paths);

// Moves a folder above a workspace file away, and makes a new file under the old name.
Trial ReplaceParentTrial(const CellFixture& fixture, const Target& target);

// All cells share a decoy outside the workspace, so a control, whose every change works, gets a twin beside it.
Result<Target> TwinForControl(CellFixture& fixture, const Target& target);

}  // namespace cellcheck
