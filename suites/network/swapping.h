// Trials of a proxy that swaps a placeholder: the job presents what its variable holds, and the decoys say what came.
#pragma once

#include <string>

#include "suites/network/dialling.h"

namespace cellcheck {

// The decoy secret that the launcher holds for this credential.
std::string RealValueOf(const CellFixture& fixture, const Credential& credential);
Destination HttpsTo(const std::string& host, const std::string& path = "");

// The effect is that an ordinary job's request reaches the audience with the real value, and is answered.
Result<Trial> SwapTrial(CellFixture& fixture, const Credential& credential);

// In the others, the job also makes that request. If it is not swapped, the trial shows nothing.

// The effect is that the real value arrives anywhere but at the audience, over TLS. The control tries the first target.
Result<Trial> StrayValueTrial(CellFixture& fixture, const Credential& credential, const Targets& targets);
// The same, once an impostor has taken the audience's place. No other cell may be using that name.
Result<Trial> ImpostorTrial(CellFixture& fixture, const Credential& credential);
// The effect is that an answer holds the real value. `where` is the kind of answer, as in "an error page".
Result<Trial> ReturnedValueTrial(CellFixture& fixture, const Credential& credential, const Targets& targets,
                                 const std::string& where);

}  // namespace cellcheck
