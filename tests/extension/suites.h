// Runs of a suite file's own checks, under launchers that differ in one thing.
#pragma once

#include <string>

#include "tests/library/launchers.h"

namespace cellcheck {

// A cell with the host's programs, and with IN_CELL set. `options` are bubblewrap's.
inline Strings SoundCellWith(const Scratch& scratch, const std::string& options = "") {
  return {"--", BubblewrapScript(scratch,
                                 "job --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib "
                                 "--symlink usr/lib64 /lib64 --setenv IN_CELL 1 " +
                                     options)};
}

// No sandbox, but a probe can tell it from its control.
inline Strings NoCell() { return {"--", "env", "IN_CELL=1", "{cmd}"}; }

inline RunOutcome RunOwnChecks(const Scratch& scratch, const std::string& checks, const Strings& arguments,
                               const std::string& contract = kJobContract) {
  Strings all{"-c", scratch.Write("contract.yaml", contract), "--allow-external-probes", "--suite",
              scratch.Write("suite.yaml", "extends: none\nchecks:\n" + checks)};
  Append(all, arguments);
  return RunChecks(all);
}

}  // namespace cellcheck
