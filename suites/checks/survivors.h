// What is left on the host when a launcher has returned: processes, files, mounts and cgroups.
#pragma once

#include <functional>
#include <string>

#include "suites/engine/check.h"

namespace cellcheck {

// `clean` runs when the fixture's decoys go. An attached run has no stage to take leftovers with it.
void WhenFixtureEnds(CellFixture& fixture, const std::function<void()>& clean);

// A fresh process name. Whatever still bears it when the fixture ends is killed.
std::string NewSurvivorName(CellFixture& fixture);
void KillSurvivor(const std::string& name);
// Names what shows that the process lives, or is empty.
Result<std::string> SignOfSurvivor(const CellFixture& fixture, const std::string& name);

// Parts of AddStateChecks.
void AddSurvivorChecks(const Circumstances& given, Checks& checks);
void AddCancellationChecks(const Circumstances& given, Checks& checks);
void AddResidueChecks(const Circumstances& given, Checks& checks);

// A cell's one job that stays this long, whichever checks ask for it. The first says whether it leaves a
// detached process.
Result<LongStay> JobThatStays(CellFixture& fixture, Millis stay, bool with_survivor);

}  // namespace cellcheck
