#pragma once

namespace cellcheck {

// The cell for checks that give the launcher a terminal or a job that fails. A launcher may treat such a job
// differently, as by exporting nothing, so no other check can share it.
inline constexpr const char* kLauncherStreamsCell = "launcher streams";

}  // namespace cellcheck
