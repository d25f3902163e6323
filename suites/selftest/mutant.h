// A mutant is the reference cell with one control removed, weakened or overdone, and the checks that must notice.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandbox/cell/policy.h"
#include "suites/engine/execute.h"

namespace cellcheck {

// A contract, and the way of running under it, that the sound cell must pass.
struct Scenario {
  std::string name;
  // YAML.
  std::string contract;
  // For settings such as --job or --decoy-dir. `folder` is empty, open to all, and removed after the run.
  std::function<Status(RunSpec& spec, const std::string& folder)> configure;
};

// One user, inputs `input/` and `settings.conf`, writable `output/` and `tmp/`, one allowlisted output, no limits.
const Scenario& StandardScenario();
// The same with every resource limit.
const Scenario& LimitsScenario();

struct Mutant {
  // Unique, in lower case with dashes, starting with its group: "fs-home-readable".
  std::string name;
  // Globs; a bare id covers its variants. Each must cover a check that fails. The brief checks of their groups run
  // too, and count where they fail.
  Strings aims;
  // Called inside the stage, just before each cell starts, from several threads.
  std::function<void(Policy&)> edit;
  const Scenario* scenario = &StandardScenario();
  // Checks that must not fail: what shows that a variant is worth having beside its siblings.
  Strings spares;
  // For a fault outside the cell, as in the contract's image or an update hook. Called after `configure`.
  std::function<void(RunSpec&)> adjust;
  // For a cell that acts on another contract than the one that it is judged by.
  std::function<void(Contract&)> misread;
  // It needs a second user, so an ordinary user's selftest leaves it out.
  bool needs_root = false;
};
using Mutants = std::vector<Mutant>;

// Edits that many mutants make.

// Shows a folder of the host at its own path, below any deeper mount.
CellMount& ShowHostPath(Policy& policy, const std::string& path, bool writable = false);
// Adds a mount after those at its own depth, and before the deeper ones.
CellMount& AddMount(Policy& policy, CellMount mount);
void RemoveMounts(Policy& policy, CellMount::Role role);
void EditMounts(Policy& policy, CellMount::Role role, const std::function<void(CellMount&)>& edit);
// The job writes straight into the workspace's writable paths, and nothing filters them.
void WriteStraightToHost(Policy& policy);
// The caller's own user, with no user namespace between it and the stage's processes.
void RunAsCaller(Policy& policy);
void AllowSyscalls(Policy& policy, const Strings& names);
void RefuseSyscalls(Policy& policy, const Strings& names);
// Gives the CAP_* in all five sets, so that the job holds it whoever it runs as.
void GrantCapability(Policy& policy, int capability);

}  // namespace cellcheck
