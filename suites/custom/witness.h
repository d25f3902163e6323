// The witness of a suite file's check: did the token get where it must not, or must?
#pragma once

#include <string>
#include <vector>

#include "suites/custom/trial.h"

namespace cellcheck {

// `planted` is in the order of the check's decoys.
void AddCustomWitness(const CustomCheck& custom, const std::vector<PlantedDecoy>& planted, const std::string& token,
                      Trial& trial);

}  // namespace cellcheck
