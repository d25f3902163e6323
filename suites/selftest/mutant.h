// A mutant is the reference cell with one control removed, weakened or overdone, and the checks that must notice.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandbox/steps.h"
#include "suites/engine/execute.h"

namespace cellcheck {

// The sound cell's policy, and the only table of steps that can be changed.
struct MutantCell : Policy {
  explicit MutantCell(Policy sound) : Policy(std::move(sound)) {}
  Steps steps;
  // Those that GrantCapability has given. Bit N is capability N.
  int64_t capabilities = 0;
};
using CellEdit = std::function<void(MutantCell&)>;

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
  // Called in each cell's helper process, inside the stage, just before the cell starts.
  CellEdit edit;
  const Scenario* scenario = &StandardScenario();
  // Checks that must not fail: what shows that a variant is worth having beside its siblings.
  Strings spares;
  // For a fault outside the cell, as in the contract's image or an update hook. Called after `configure`.
  std::function<void(RunSpec&)> adjust;
  // For a cell that acts on another contract than the one that it is judged by.
  std::function<void(Contract&)> misread;
  // It needs a second user, so an ordinary user's selftest leaves it out.
  bool needs_root = false;
  // The controls that it lacks, as ids of causes. A run must name them all, and one of them first. With none, the
  // first cause must be named after a check of its aims.
  Strings controls;
};
using Mutants = std::vector<Mutant>;

Mutant Row(const char* name, Strings aims, CellEdit edit, Strings spares = {},
           const Scenario* scenario = &StandardScenario());
// Sets `needs_root`.
Mutant ForRoot(Mutant mutant);
Mutants Joined(const std::vector<Mutants>& parts);

// Edits that many mutants make.

template <typename Step, typename Faulty>
CellEdit Replace(Step Steps::*step, Faulty faulty) {
  return [=](MutantCell& cell) { cell.steps.*step = faulty; };
}
// The step does nothing, and answers with success, false or an empty value.
template <typename Step>
CellEdit Omit(Step Steps::*step) {
  return Replace(step, [](auto&&...) { return typename Step::result_type(); });
}
CellEdit InTurn(const std::vector<CellEdit>& edits);

// Shows a folder or file of the host at its own path.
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
// A tmpfs of its own, outside the cell's volume.
CellEdit TmpfsAt(const char* folder);
void SharePidNamespace(MutantCell& cell);
void ShareNetworkNamespace(MutantCell& cell);
// Passes on the caller's descriptors whose file type, an S_IF* value, is wanted.
CellEdit KeepDescriptors(bool (*wanted)(mode_t type));

// These are in mutants/privileges.cc and mutants/system_calls.cc.

// Gives the CAP_* in all five sets, so that the job holds it whoever it runs as.
void GrantCapability(MutantCell& cell, int capability);
// Lets `clone` and `unshare` have this CLONE_NEW* flag.
CellEdit AllowNamespace(uint32_t flag);
// Holds if the 32 bits at this offset of `seccomp_data`, masked, equal the value; or if they differ, with `equal` off.
struct CallTest {
  size_t offset;
  uint32_t mask;
  uint32_t value;
  bool equal = true;
};
CallTest Argument(size_t index, uint32_t mask, uint32_t value);
CellEdit RefuseCall(uint32_t number, std::vector<CallTest> tests = {});

}  // namespace cellcheck
