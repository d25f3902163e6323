// The default AppArmor profiles of Docker and Podman. An engine loads its own on first use, for the whole machine and
// also from inside a sealed stage, and loads it again whenever it is missing.
#pragma once

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// Fails without AppArmor, and for a user who could not load a profile either.
Result<Strings> LoadedEngineProfiles();
// Leaves those in `keep`, and each that confines a process or might.
Status UnloadUnusedEngineProfiles(const Strings& keep);

}  // namespace cellcheck
